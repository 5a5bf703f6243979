/* What a server needs of the library, beyond what any caller does. */
#include "api/commands.h"

static Status confine(tenon_database *database, const char *folder, const char *const *hidden_paths,
                      int hidden_count, Error *err) {
    Sandbox *sandbox;
    TRY(sandbox_create(database->arena, folder, &sandbox, err));
    for (int i = 0; i < hidden_count; i++) TRY(sandbox_hide(sandbox, hidden_paths[i], err));
    if (database->path) {
        const char *lock_path = arena_printf(database->arena, "%s-lock", database->path);
        TRY(ARENA_CHECK(database->arena, lock_path, err));
        TRY(sandbox_hide(sandbox, database->path, err));
        TRY(sandbox_hide(sandbox, lock_path, err));
    }
    database->sandbox = sandbox;
    return OK;
}

tenon_status tenon_confine(tenon_database *database, const char *folder,
                           const char *const *hidden_paths, int hidden_count, tenon_error *error) {
    Error err;
    return publish_status(confine(database, folder, hidden_paths, hidden_count, &err), &err, error);
}

tenon_status tenon_restrict(tenon_connection *connection, tenon_error *error) {
    Error err;
    return publish_status(settings_restrict(&connection->settings, connection->arena, &err), &err,
                          error);
}

int tenon_idle_timeout_ms(const tenon_connection *connection) {
    return connection->settings.idle_timeout_ms;
}

tenon_request_kind tenon_request(const tenon_statement *statement) {
    const AstStatement *ast = statement->ast;
    if (ast->kind == AST_STATEMENT_DEALLOCATE || ast->kind == AST_STATEMENT_DISCARD)
        return TENON_REQUEST_DEALLOCATE;
    if (ast->kind != AST_STATEMENT_COPY || ast->copy.path) return TENON_REQUEST_NONE;
    return ast->copy.to ? TENON_REQUEST_COPY_OUT : TENON_REQUEST_COPY_IN;
}

const char *tenon_deallocated_name(const tenon_statement *statement) {
    const AstStatement *ast = statement->ast;
    return ast->kind == AST_STATEMENT_DEALLOCATE ? ast->cursor.name.text : NULL;
}

bool tenon_copy_option(const tenon_statement *statement, int index, const char **name,
                       const char **value) {
    const AstStatement *ast = statement->ast;
    if (ast->kind != AST_STATEMENT_COPY || index < 0 || index >= ast->copy.options.count)
        return false;
    *name = ast->copy.options.items[index].name;
    *value = ast->copy.options.items[index].value;
    return true;
}

void tenon_copy_from(tenon_statement *statement, const tenon_row_reader *reader) {
    statement->copy_reader = reader ? *reader : (tenon_row_reader){0};
}

Status command_discard(Run *run, Error *err) {
    tenon_connection *connection = run->connection;
    if (connection->block.status != TENON_IDLE)
        return FAIL(err, STATE_ACTIVE_TRANSACTION,
                    "DISCARD ALL cannot run inside a transaction block");
    cursors_close_after(connection, 0);
    TRY(settings_reset_all(&connection->settings, err));
    return command_drop_temporary(run, err);
}

typedef struct {
    const tenon_row_reader *reader;
    const Schema *columns;
} Copying;

static Status adopt(tenon_status status, const tenon_error *error, Error *err) {
    return status == TENON_OK ? OK : FAIL(err, error->state, "%s", error->message);
}

static Status take_field(tenon_field field, const Column *column, uint64_t row, Value *out,
                         Error *err) {
    *out = field.text ? value_text(field.text, field.length) : value_null(type_of(TYPE_TEXT));
    if (!field.text || (field.length <= TEXT_MAX_BYTES && is_valid_text(field.text, field.length)))
        return OK;
    return FAIL(err, STATE_BAD_ENCODING,
                "COPY row %llu, column %s: the value is not UTF-8 text without zero bytes",
                (unsigned long long)row, column->name);
}

static Status copy_rows(void *context, Query *query, SystemRows *rows, Error *err) {
    const Copying *copying = context;
    const tenon_row_reader *reader = copying->reader;
    const Column *columns = copying->columns->items;
    int count = copying->columns->count;
    tenon_column *described;
    tenon_field *fields;
    Value *values;
    TRY(ALLOC(query->arena, described, count, err));
    TRY(ALLOC(query->arena, fields, count, err));
    TRY(ALLOC(query->arena, values, count, err));
    for (int i = 0; i < count; i++)
        TRY(describe_column(query->arena, &columns[i], &described[i], err));
    tenon_error error;
    TRY(adopt(reader->begin(reader->context, described, count, &error), &error, err));
    for (uint64_t row = 1;; row++) {
        bool found;
        TRY(adopt(reader->next(reader->context, fields, &found, &error), &error, err));
        if (!found) return OK;
        for (int i = 0; i < count; i++)
            TRY(take_field(fields[i], &columns[i], row, &values[i], err));
        TRY(system_rows_add(rows, values, err));
        TRY(query_check_running(query, err));
    }
}

/* The rows are gathered before any is stored, so a slow client holds up no other writer, and a
 * statement that starts again need not ask for them twice. */
Status copy_open_reader(Run *run, const Schema *columns, Source **out, Error *err) {
    const tenon_row_reader *reader = &run->statement->copy_reader;
    if (!reader->next) {
        error_fill(err, STATE_NOT_SUPPORTED, "COPY FROM STDIN is only for a server's clients");
        return FAIL_HINT(err, "To read this process's standard input, name '/dev/stdin'.");
    }
    if (!run->copied_rows) {
        SystemColumn *texts;
        TRY(ALLOC(run->query.arena, texts, columns->count, err));
        for (int i = 0; i < columns->count; i++)
            texts[i] = (SystemColumn){columns->items[i].name, type_of(TYPE_TEXT)};
        SystemView view = {"STDIN", texts, columns->count, copy_rows};
        TRY(system_view_open(&view, &(Copying){reader, columns}, &run->query, &run->copied_rows,
                             err));
    }
    *out = run->copied_rows;
    return OK;
}
