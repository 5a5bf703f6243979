/* CREATE and DROP. */
#include <strings.h>

#include "api/commands.h"
#include "sql/parser.h"
#include "store/table_change.h"

static Status begin(Run *run, Transaction **out, Error *err) {
    return transaction_begin(run->connection->database->store, &run->query, out, err);
}

static Status fail_kind(const Object *object, ObjectKind wanted, Error *err) {
    return FAIL(err, STATE_WRONG_OBJECT, "\"%s\" is %s %s, not %s %s", object->name,
                object->kind == OBJECT_INDEX ? "an" : "a", object_kind_name(object->kind),
                wanted == OBJECT_INDEX ? "an" : "a", object_kind_name(wanted));
}

static Status find_object(const Run *run, const Directory *directory, AstName name, ObjectKind kind,
                          const Object **out, Error *err) {
    Status status = directory_require(directory, run->connection->owner, name.text, kind, out, err);
    if (status == OK && (*out)->kind != kind) status = fail_kind(*out, kind, err);
    return error_locate(status, name.position, err);
}

Status find_table(const Run *run, const Directory *directory, AstName name, const Object **out,
                  Error *err) {
    return find_object(run, directory, name, OBJECT_TABLE, out, err);
}

static Status new_object(Run *run, const AstCreate *create, ObjectKind kind, Object **out,
                         Error *err) {
    OwnerId owner = create->temporary ? run->connection->owner : SHARED_OWNER;
    return object_create(run->holder, kind, create->name.text, owner, out, err);
}

/* The object that has the name of `object` already, among those of its owner; or NULL. */
static const Object *namesake(const Directory *directory, const Object *object) {
    const Object *other = directory_find(directory, object->owner, object->name);
    return other && other->owner == object->owner ? other : NULL;
}

/* Sets `*skip` if IF NOT EXISTS applies, and fails if the name is taken and cannot be replaced. */
static Status check_name(const Directory *directory, const AstCreate *create, const Object *object,
                         bool *skip, Error *err) {
    const Object *other = namesake(directory, object);
    *skip = other && create->if_not_exists;
    if (!other || *skip || (create->or_replace && other->kind == object->kind)) return OK;
    if (create->or_replace)
        (void)fail_kind(other, object->kind, err);
    else
        error_fill(err, STATE_DUPLICATE_TABLE, "%s \"%s\" already exists",
                   object_kind_name(other->kind), other->name);
    return error_locate(FAILED, create->name.position, err);
}

/* Adds an index to `table`. Without a name, it gets one as in PostgreSQL. */
static Status add_index(Run *run, Transaction *transaction, const Object *table, const char *name,
                        const char *suffix, Index index, Error *err) {
    Arena *arena = run->query.arena;
    const char *stem = name ? name : table->name;
    for (int i = 0; !name && stem && strcmp(suffix, "pkey") != 0 && i < index.columns.count; i++)
        stem = arena_printf(arena, "%.200s_%s", stem,
                            table->table.columns.items[index.columns.items[i]].name);
    TRY(ARENA_CHECK(arena, stem, err));
    for (int number = 0; !name; number++) {
        name = arena_printf(arena, "%s_%s%.0d", stem, suffix, number);
        TRY(ARENA_CHECK(arena, name, err));
        if (directory_find(transaction->state.directory, table->owner, name)) name = NULL;
    }
    Object *object;
    TRY(object_create(run->holder, OBJECT_INDEX, name, table->owner, &object, err));
    object->index =
        (Index){.unique = index.unique, .constraint = index.constraint, .primary = index.primary};
    for (int i = 0; i < index.columns.count; i++)
        TRY(LIST_PUSH(object->arena, object->index.columns, index.columns.items[i], err));
    return table_add_index(transaction, table, object, err);
}

static Status find_key_columns(Run *run, const Object *table, AstNames names, Index *index,
                               Error *err) {
    for (int i = 0; i < names.count; i++) {
        int column;
        TRY(error_locate(table_find_column(table, names.items[i].text, &column, err),
                         names.items[i].position, err));
        TRY(LIST_PUSH(run->query.arena, index->columns, column, err));
    }
    return OK;
}

/* Makes a finished table or view known, with the table's keys. */
static Status publish(Run *run, const AstCreate *create, Object *object, Error *err) {
    Transaction *transaction;
    bool skip;
    TRY(begin(run, &transaction, err));
    TRY(check_name(transaction->state.directory, create, object, &skip, err));
    if (skip) return transaction_commit(transaction, err);
    const Object *replaced = namesake(transaction->state.directory, object);
    if (replaced) TRY(object_drop(transaction, replaced, err));
    TRY(transaction_add(transaction, object, err));
    for (int i = 0; i < create->keys.count; i++) {
        const AstKey *key = &create->keys.items[i];
        Index index = {.unique = true, .constraint = true, .primary = key->primary};
        TRY(find_key_columns(run, object, key->columns, &index, err));
        for (int j = 0; key->primary && j < index.columns.count; j++)
            object->table.columns.items[index.columns.items[j]].not_null = true;
        TRY(add_index(run, transaction, object, NULL, key->primary ? "pkey" : "key", index, err));
    }
    return transaction_commit(transaction, err);
}

static Status check_default(Run *run, const TableColumn *column, Error *err) {
    if (!column->default_sql) return OK;
    Value value;
    Arena *arena = run->query.arena;
    PlanRequest request = {.catalog = run->request.catalog};
    AstExpr *ast;
    if (parse_expr_text(arena, column->default_sql, &ast, err) == OK &&
        plan_constant(&run->query, arena, &request, ast, column->type, &value, err) == OK)
        return OK;
    err->position = NO_POSITION;
    return FAIL_PREFIX(err, "the default of column \"%s\": ", column->name);
}

static Status define_column(Run *run, Object *table, const AstColumn *ast, Error *err) {
    TableColumn column = {.name = ast->name.text,
                          .type = ast->type.type,
                          .not_null = ast->not_null,
                          .max_length = ast->type.max_length,
                          .default_sql = ast->default_sql};
    column.free_scale = column.type.id == TYPE_NUMERIC && column.type.precision == 0;
    if (column.free_scale) column.type = type_numeric(NUMERIC_MAX_DIGITS, FREE_SCALE);
    TRY(check_default(run, &column, err));
    return table_add_column(table, column, err);
}

/* The planned query's columns, under the names that the statement gives them. */
static Status name_columns(Run *run, const AstCreate *create, Schema *out, Error *err) {
    const Schema *result = &run->plan->result;
    const AstNames *names = &create->column_names;
    if (names->count > result->count)
        return error_locate(FAIL(err, STATE_SYNTAX, "%d column names were given for %d columns",
                                 names->count, result->count),
                            names->items[result->count].position, err);
    *out = (Schema){0};
    for (int i = 0; i < result->count; i++) {
        Column column = result->items[i];
        if (i < names->count) column.name = names->items[i].text;
        for (int j = 0; j < i; j++) {
            if (strcasecmp(out->items[j].name, column.name) != 0) continue;
            error_fill(err, STATE_DUPLICATE_COLUMN, "column \"%s\" specified more than once",
                       column.name);
            return FAIL_HINT(err, "Rename one with AS, or leave it out with * EXCLUDE.");
        }
        TRY(LIST_PUSH(run->query.arena, *out, column, err));
    }
    return OK;
}

static Status fill_from_query(Run *run, const AstCreate *create, Object *table, Error *err) {
    Schema schema;
    run->request.text_output = false;
    TRY(run_plan(run, create->query, err));
    TRY(name_columns(run, create, &schema, err));
    for (int i = 0; i < schema.count; i++) {
        TableColumn column = {.name = schema.items[i].name, .type = schema.items[i].type};
        TRY(table_add_column(table, column, err));
    }
    if (run->plan_only) return OK;
    TRY(column_table_create(&run->query, table->arena, table->name, &schema, ALL_ROWS,
                            &table->table.columnar, err));
    return run_write(run, column_table_sink(table->table.columnar), err);
}

Status command_create_table(Run *run, const AstCreate *create, Error *err) {
    Object *table;
    const Snapshot *snapshot;
    bool skip;
    TRY(new_object(run, create, OBJECT_TABLE, &table, err));
    /* Checked now to spare the query, and again when the table is added. */
    TRY(catalog_snapshot(run->request.catalog, &snapshot, err));
    TRY(check_name(snapshot->directory, create, table, &skip, err));
    if (skip) return OK;
    if (create->query) TRY(fill_from_query(run, create, table, err));
    for (int i = 0; i < create->columns.count; i++) {
        const AstColumn *column = &create->columns.items[i];
        TRY(error_locate(define_column(run, table, column, err), column->name.position, err));
    }
    return run->plan_only ? OK : publish(run, create, table, err);
}

Status command_create_view(Run *run, const AstCreate *create, Error *err) {
    /* The query is planned only to find its mistakes, so in the cheapest way. */
    Schema schema;
    run->plan_only = true;
    run->request.text_output = true;
    run->request.optimizer.rewrites = false;
    TRY(run_plan(run, create->query, err));
    TRY(name_columns(run, create, &schema, err));

    Object *view;
    TRY(new_object(run, create, OBJECT_VIEW, &view, err));
    view->view.sql = arena_string(view->arena, create->query_sql, strlen(create->query_sql));
    TRY(ARENA_CHECK(view->arena, view->view.sql, err));
    for (int i = 0; i < create->column_names.count; i++) {
        const char *name = arena_printf(view->arena, "%s", create->column_names.items[i].text);
        TRY(ARENA_CHECK(view->arena, name, err));
        TRY(LIST_PUSH(view->arena, view->view.column_names, name, err));
    }
    return publish(run, create, view, err);
}

Status command_create_index(Run *run, const AstCreate *create, Error *err) {
    Transaction *transaction;
    const Object *table;
    Index index = {.unique = create->unique};
    TRY(begin(run, &transaction, err));
    TRY(find_table(run, transaction->state.directory, create->table, &table, err));
    TRY(find_key_columns(run, table, create->column_names, &index, err));
    bool skip = false;
    if (create->name.text) {
        Object wanted = {.kind = OBJECT_INDEX, .name = create->name.text, .owner = table->owner};
        TRY(check_name(transaction->state.directory, create, &wanted, &skip, err));
    }
    if (!skip) TRY(add_index(run, transaction, table, create->name.text, "idx", index, err));
    return transaction_commit(transaction, err);
}

Status command_drop(Run *run, const AstStatement *ast, Error *err) {
    ObjectKind kind = ast->drop.object == AST_OBJECT_TABLE  ? OBJECT_TABLE
                      : ast->drop.object == AST_OBJECT_VIEW ? OBJECT_VIEW
                                                            : OBJECT_INDEX;
    Transaction *transaction;
    TRY(begin(run, &transaction, err));
    for (int i = 0; i < ast->drop.names.count; i++) {
        AstName name = ast->drop.names.items[i];
        const Directory *directory = transaction->state.directory;
        if (ast->drop.if_exists && !directory_find(directory, run->connection->owner, name.text))
            continue;
        const Object *object;
        TRY(find_object(run, directory, name, kind, &object, err));
        if (kind == OBJECT_INDEX && object->index.constraint)
            return FAIL(err, STATE_DEPENDENT_OBJECTS,
                        "cannot drop index \"%s\", which enforces a key of its table",
                        object->name);
        TRY(object_drop(transaction, object, err));
    }
    return transaction_commit(transaction, err);
}

static const Object *any_owned(const Directory *directory, OwnerId owner) {
    for (int i = 0; i < directory_count(directory); i++)
        if (directory_at(directory, i)->owner == owner) return directory_at(directory, i);
    return NULL;
}

Status command_drop_temporary(Run *run, Error *err) {
    OwnerId owner = run->connection->owner;
    const Snapshot *snapshot;
    TRY(catalog_snapshot(run->request.catalog, &snapshot, err));
    if (!any_owned(snapshot->directory, owner)) return OK;
    Transaction *transaction;
    TRY(begin(run, &transaction, err));
    for (const Object *object; (object = any_owned(transaction->state.directory, owner));)
        TRY(object_drop(transaction, object, err));
    return transaction_commit(transaction, err);
}
