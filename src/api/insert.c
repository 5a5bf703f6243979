/* INSERT. The rows are worked out from the statement's snapshot, with no lock held; only then does
 * a transaction take its turn to store them. */
#include "api/commands.h"
#include "sql/parser.h"
#include "store/record.h"
#include "store/table_change.h"

static Status add_target_column(Run *run, InsertTarget *target, int position, Error *err) {
    const TableColumn *column = &target->table->table.columns.items[position];
    Column described = {.id = position, .name = column->name, .type = column->type};
    return LIST_PUSH(run->query.arena, target->columns, described, err);
}

Status insert_target(Run *run, AstName table, AstNames names, InsertTarget *out, Error *err) {
    const Snapshot *snapshot;
    *out = (InsertTarget){.named_count = names.count};
    TRY(catalog_snapshot(run->request.catalog, &snapshot, err));
    TRY(find_table(run, snapshot->directory, table, &out->table, err));
    int column_count = out->table->table.columns.count;
    bool *named;
    TRY(ALLOC(run->query.arena, named, column_count, err));
    for (int i = 0; i < names.count; i++) {
        AstName name = names.items[i];
        int position;
        Status status = table_find_column(out->table, name.text, &position, err);
        if (status == OK && named[position])
            status = FAIL(err, STATE_DUPLICATE_COLUMN, "column \"%s\" specified more than once",
                          name.text);
        TRY(error_locate(status, name.position, err));
        named[position] = true;
        TRY(add_target_column(run, out, position, err));
    }
    for (int position = 0; position < column_count; position++)
        if (!named[position]) TRY(add_target_column(run, out, position, err));
    return OK;
}

static Status pass_target(Run *run, const InsertTarget *target, Error *err) {
    AstExpr **defaults;
    TRY(ALLOC(run->query.arena, defaults, target->columns.count, err));
    for (int i = 0; i < target->columns.count; i++) {
        ColumnId position = target->columns.items[i].id;
        const char *sql = target->table->table.columns.items[position].default_sql;
        if (sql) TRY(parse_expr_text(run->query.arena, sql, &defaults[i], err));
    }
    run->request.target = &target->columns;
    run->request.target_named = target->named_count;
    run->request.target_defaults = (const AstExpr *const *)defaults;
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

Status insert_query(Run *run, const InsertTarget *target, const AstQuery *query, Error *err) {
    run->request.text_output = false;
    TRY(pass_target(run, target, err));
    TRY(run_plan(run, query, err));
    if (run->plan_only) return OK;
    Vector *vectors;
    Buffer *records;
    TRY(ALLOC(run->query.arena, vectors, target->columns.count, err));
    TRY(buffer_create(run->query.arena, &records, err));
    for (;;) {
        const Batch *batch;
        TRY(execution_next(run->execution, &batch, err));
        if (!batch) return store_rows(run, target->table, entries_in(records), err);
        for (int i = 0; i < target->columns.count; i++)
            vectors[target->columns.items[i].id] = batch->columns[i];
        Batch rows = {vectors, batch->count};
        TRY(record_encode(run->query.arena, target->table, &rows, records, err));
    }
}

Status command_insert(Run *run, const AstStatement *ast, Error *err) {
    InsertTarget target;
    AstQuery *query = ast->insert.query;
    TRY(insert_target(run, ast->insert.table, ast->insert.columns, &target, err));
    /* DEFAULT VALUES is VALUES (DEFAULT). */
    AstExpr cell = {.kind = AST_DEFAULT}, *cells = &cell;
    AstExprs row = {&cells, 1, 1};
    AstQuery defaults = {.kind = AST_QUERY_VALUES, .position = ast->position, .rows = {&row, 1, 1}};
    return insert_query(run, &target, query ? query : &defaults, err);
}
