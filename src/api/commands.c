/* The choice among statements, and those that only report. */
#include "api/commands.h"
#include "column/nested_type.h"

#include <strings.h>

#include "report/explain.h"

static Status list_string(Run *run, const char *text, Error *err) {
    return run_list_cell(run, text, strlen(text), err);
}

static Status discard_batch(Sink *sink, int worker_id, size_t morsel, const Batch *batch,
                            Error *err) {
    (void)sink, (void)worker_id, (void)morsel, (void)batch, (void)err;
    return OK;
}

static Status discard_rows(Run *run, Error *err) {
    static const SinkOps ops = {.write = discard_batch};
    Sink *sink;
    TRY(ALLOC(run->query.arena, sink, 1, err));
    sink->ops = &ops;
    return run_write(run, sink, err);
}

static Status explain(Run *run, const AstStatement *ast, Error *err) {
    bool analyze = ast->explain.analyze && !run->request.asked_types;
    uint64_t start_ns = clock_ns();
    if (analyze) memory_reset_peak(run->query.memory);
    run->plan_only = !analyze;
    TRY(command_start(run, ast->explain.statement, err));
    if (analyze && run->columns.count) TRY(discard_rows(run, err));
    double elapsed_ms = (double)(clock_ns() - start_ns) / 1e6;

    Buffer *text;
    TRY(buffer_create(run->query.arena, &text, err));
    if (run->plan) {
        const Profile *profile = analyze ? execution_profile(run->execution) : NULL;
        TRY(explain_plan(run->query.arena, run->plan, profile, text, err));
    } else {
        TRY(buffer_printf(text, err, "The statement runs no query.\n"));
    }
    if (analyze)
        TRY(buffer_printf(text, err, "Total: %.3f ms, peak memory %.1f MB\n", elapsed_ms,
                          (double)memory_peak(run->query.memory) / 1e6));
    static const char *const names[] = {"plan"};
    TRY(run_list_columns(run, names, COUNT_OF(names), err));
    for (const char *line = text->data, *end = line + text->length; line < end;) {
        const char *feed = memchr(line, '\n', (size_t)(end - line));
        TRY(run_list_cell(run, line, (size_t)(feed - line), err));
        line = feed + 1;
    }
    return OK;
}

/* The file that `DESCRIBE 'path'` or `DESCRIBE read_csv(...)` has opened, or NULL. */
static Source *described_file(const Run *run, const AstStatement *ast) {
    Source *source = ast->describes_file ? catalog_last_file(run->request.catalog) : NULL;
    if (!source) return NULL;
    return source->ops->describe && source->column_count == run->plan->result.count ? source : NULL;
}

static Status list_note(Run *run, const char *note, Error *err) {
    return note ? list_string(run, note, err) : run_list_null(run, err);
}

/* Notes on a file as a whole follow its columns, in rows without a name. */
static Status describe(Run *run, const AstStatement *ast, Error *err) {
    static const char *const names[] = {"column", "type", "note"};
    run->plan_only = true;
    run->request.text_output = false;
    TRY(run_plan(run, ast->query, err));
    const Schema *columns = &run->plan->result;
    Source *file = described_file(run, ast);
    SourceNotes notes = {0};
    TRY(ALLOC(run->query.arena, notes.by_column, (size_t)columns->count, err));
    if (file) TRY(file->ops->describe(file, &run->query, run->query.arena, &notes, err));
    TRY(run_list_columns(run, names, (int)COUNT_OF(names) - !file, err));
    for (int i = 0; i < columns->count; i++) {
        TRY(list_string(run, columns->items[i].name, err));
        const char *type = type_full_name(run->query.arena, columns->items[i].type);
        TRY(ARENA_CHECK(run->query.arena, type, err));
        TRY(list_string(run, type, err));
        if (file) TRY(list_note(run, notes.by_column[i], err));
    }
    for (int i = 0; i < notes.general.count; i++) {
        TRY(run_list_null(run, err));
        TRY(run_list_null(run, err));
        TRY(list_note(run, notes.general.items[i], err));
    }
    return OK;
}

static Status show_tables(Run *run, Error *err) {
    static const char *const names[] = {"name", "kind"};
    const Snapshot *snapshot;
    TRY(catalog_snapshot(run->request.catalog, &snapshot, err));
    TRY(run_list_columns(run, names, COUNT_OF(names), err));
    for (int i = 0; i < directory_count(snapshot->directory); i++) {
        const Object *object = directory_at(snapshot->directory, i);
        if (!object_is_visible(object, run->connection->owner) || !object_is_relation(object))
            continue;
        TRY(list_string(run, object->name, err));
        TRY(list_string(run, object_kind_name(object->kind), err));
    }
    return OK;
}

static Status list_setting(Run *run, const char *name, Error *err) {
    const char *value;
    TRY(settings_show(&run->connection->settings, name, &value, err));
    return list_string(run, value, err);
}

static Status show(Run *run, const char *name, Error *err) {
    static const char *const names[] = {"name", "setting"};
    if (strcasecmp(name, "tables") == 0) return show_tables(run, err);
    if (strcasecmp(name, "all") != 0) {
        TRY(run_list_columns(run, &name, 1, err));
        return list_setting(run, name, err);
    }
    TRY(run_list_columns(run, names, COUNT_OF(names), err));
    for (size_t i = 0; settings_name(i); i++) {
        TRY(list_string(run, settings_name(i), err));
        TRY(list_setting(run, settings_name(i), err));
    }
    return OK;
}

static Status set(Run *run, const AstStatement *ast, Error *err) {
    const AstOption *option = &ast->setting;
    Settings *settings = &run->connection->settings;
    if (ast->local) TRY(block_keep_setting(run, option->name, err));
    if (option->value || strcasecmp(option->name, "all") != 0)
        return settings_set(settings, option->name, option->value, err);
    for (size_t i = 0; settings_name(i); i++)
        TRY(settings_set(settings, settings_name(i), NULL, err));
    return OK;
}

/* Every write keeps a table's summary true, and the planner samples the rest for each query, so
 * there is nothing to gather: only the names are checked. */
static Status analyze_table(Run *run, const AstStatement *ast, Error *err) {
    InsertTarget target;
    const Snapshot *snapshot;
    const Object *table;
    if (!ast->analyze.table.text) return OK;
    TRY(catalog_snapshot(run->request.catalog, &snapshot, err));
    TRY(find_object(run, snapshot->directory, ast->analyze.table, OBJECT_TABLE, &table, err));
    return insert_target(run, table, ast->analyze.columns, &target, err);
}

static Status start_query(Run *run, const AstQuery *query, Error *err) {
    TRY(settle_with_changes(run, &query, err));
    TRY(run_plan(run, query, err));
    run->columns = run->plan->result;
    return OK;
}

Status command_start(Run *run, const AstStatement *ast, Error *err) {
    switch (ast->kind) {
    case AST_STATEMENT_QUERY: return start_query(run, ast->query, err);
    case AST_STATEMENT_EXPLAIN: return explain(run, ast, err);
    case AST_STATEMENT_DESCRIBE: return describe(run, ast, err);
    case AST_STATEMENT_COPY: return command_copy(run, &ast->copy, err);
    case AST_STATEMENT_CREATE_TABLE: return command_create_table(run, &ast->create, err);
    case AST_STATEMENT_CREATE_VIEW: return command_create_view(run, &ast->create, err);
    case AST_STATEMENT_CREATE_INDEX: return command_create_index(run, &ast->create, err);
    case AST_STATEMENT_DROP: return command_drop(run, ast, err);
    case AST_STATEMENT_CREATE_SEQUENCE: return command_create_sequence(run, &ast->create, err);
    case AST_STATEMENT_ALTER_TABLE: return command_alter_table(run, &ast->create, err);
    case AST_STATEMENT_TRUNCATE: return command_truncate(run, ast, err);
    case AST_STATEMENT_CHANGE: return command_change(run, ast->query, err);
    case AST_STATEMENT_TRANSACTION: return command_transaction(run, &ast->transaction, err);
    case AST_STATEMENT_DECLARE: return command_declare(run, &ast->cursor, err);
    case AST_STATEMENT_FETCH: return command_fetch(run, &ast->cursor, true, err);
    case AST_STATEMENT_MOVE: return command_fetch(run, &ast->cursor, false, err);
    case AST_STATEMENT_CLOSE: return command_close(run, &ast->cursor, err);
    case AST_STATEMENT_ANALYZE: return analyze_table(run, ast, err);
    case AST_STATEMENT_SET: return error_locate(set(run, ast, err), ast->setting.position, err);
    case AST_STATEMENT_SHOW:
        return error_locate(show(run, ast->setting.name, err), ast->setting.position, err);
    }
    return OK;
}

Status command_describe(Run *run, const AstStatement *ast, Error *err) {
    run->plan_only = true;
    switch (ast->kind) {
    case AST_STATEMENT_COPY: return ast->copy.to ? command_start(run, ast, err) : OK;
    case AST_STATEMENT_CREATE_TABLE: return ast->create.query ? command_start(run, ast, err) : OK;
    case AST_STATEMENT_QUERY:
    case AST_STATEMENT_EXPLAIN:
    case AST_STATEMENT_DESCRIBE:
    case AST_STATEMENT_CHANGE:
    case AST_STATEMENT_DECLARE:
    case AST_STATEMENT_FETCH:
    case AST_STATEMENT_SHOW: return command_start(run, ast, err);
    default: return OK;
    }
}
