/* INSERT. The rows are worked out from the statement's snapshot, with no lock held; only then does
 * a transaction take its turn to store them. */
#include "api/commands.h"
#include "sql/parser.h"
#include "store/record.h"
#include "store/table_change.h"

Status insert_target(Run *run, AstName table, AstNames names, InsertTarget *out, Error *err) {
    Arena *arena = run->query.arena;
    const Snapshot *snapshot;
    *out = (InsertTarget){0};
    TRY(catalog_snapshot(run->request.catalog, &snapshot, err));
    TRY(find_table(run, snapshot->directory, table, &out->table, err));
    const Table *definition = &out->table->table;
    int count = names.count ? names.count : definition->columns.count;
    bool *named;
    TRY(ALLOC(arena, named, definition->columns.count, err));
    TRY(ALLOC(arena, out->positions, count, err));
    for (int i = 0; i < count; i++) {
        int position = i;
        if (names.count) {
            AstName name = names.items[i];
            Status status = table_find_column(out->table, name.text, &position, err);
            if (status == OK && named[position])
                status = FAIL(err, STATE_DUPLICATE_COLUMN, "column \"%s\" specified more than once",
                              name.text);
            TRY(error_locate(status, name.position, err));
        }
        named[position] = true;
        out->positions[i] = position;
        const TableColumn *column = &definition->columns.items[position];
        Column described = {.id = i, .name = column->name, .type = column->type};
        TRY(LIST_PUSH(arena, out->columns, described, err));
    }
    out->all_required = names.count > 0;
    return OK;
}

/* A vector for each of the table's columns, filled with the default except for the first `given`
 * of the target's. */
static Status default_vectors(Run *run, const InsertTarget *target, int given, Vector **out,
                              Error *err) {
    Arena *arena = run->query.arena;
    const Table *table = &target->table->table;
    bool *is_given;
    TRY(ALLOC(arena, *out, table->columns.count, err));
    TRY(ALLOC(arena, is_given, table->columns.count, err));
    for (int i = 0; i < given; i++) is_given[target->positions[i]] = true;
    for (int i = 0; i < table->columns.count; i++) {
        if (is_given[i]) continue;
        Value value;
        VectorSpace space;
        TRY(column_default(run, &table->columns.items[i], &value, err));
        TRY(vector_space_create(arena, value.type, &space, err));
        (*out)[i] = vector_repeat(&value, BATCH_ROWS, &space);
    }
    return OK;
}

static Status store_rows(Run *run, const Object *table, Entries rows, Error *err) {
    Transaction *transaction;
    TRY(transaction_begin(run->connection->database->store, &run->query, &transaction, err));
    const Object *current = directory_find(transaction->state.directory, table->owner, table->name);
    if (!current || current->tree != table->tree)
        return FAIL(err, STATE_UNKNOWN_TABLE, "table \"%s\" was dropped while the statement ran",
                    table->name);
    TRY(table_insert(transaction, current, rows, err));
    run->row_count = rows.count;
    return transaction_commit(transaction, err);
}

Status insert_query(Run *run, InsertTarget *target, const AstQuery *query, Error *err) {
    run->request.text_output = false;
    run->request.target = &target->columns;
    TRY(run_plan(run, query, err));
    int given = run->plan->result.count;
    if (target->all_required && given < target->columns.count)
        return error_locate(
            FAIL(err, STATE_SYNTAX, "INSERT has more target columns than expressions"),
            query->position, err);
    if (run->plan_only) return OK;

    Vector *vectors;
    Buffer *records;
    TRY(default_vectors(run, target, given, &vectors, err));
    TRY(buffer_create(run->query.arena, &records, err));
    for (;;) {
        const Batch *batch;
        TRY(execution_next(run->execution, &batch, err));
        if (!batch) return store_rows(run, target->table, entries_in(records), err);
        for (int i = 0; i < given; i++) vectors[target->positions[i]] = batch->columns[i];
        Batch rows = {vectors, batch->count};
        TRY(record_encode(run->query.arena, target->table, &rows, records, err));
    }
}

/* Tells the planner what DEFAULT stands for in VALUES. */
static Status pass_defaults(Run *run, const InsertTarget *target, Error *err) {
    AstExpr **defaults;
    TRY(ALLOC(run->query.arena, defaults, target->columns.count, err));
    for (int i = 0; i < target->columns.count; i++) {
        const char *sql = target->table->table.columns.items[target->positions[i]].default_sql;
        if (sql) TRY(parse_expr_text(run->query.arena, sql, &defaults[i], err));
    }
    run->request.target_defaults = (const AstExpr *const *)defaults;
    return OK;
}

Status command_insert(Run *run, const AstStatement *ast, Error *err) {
    InsertTarget target;
    AstQuery *query = ast->insert.query;
    TRY(insert_target(run, ast->insert.table, ast->insert.columns, &target, err));
    TRY(pass_defaults(run, &target, err));
    /* DEFAULT VALUES is VALUES (DEFAULT). */
    AstExpr cell = {.kind = AST_DEFAULT}, *cells = &cell;
    AstExprs row = {&cells, 1, 1};
    AstQuery defaults = {.kind = AST_QUERY_VALUES, .position = ast->position, .rows = {&row, 1, 1}};
    return insert_query(run, &target, query ? query : &defaults, err);
}
