/* The public functions of paths. */
#include "api/handles.h"
#include "boards/board.h"
#include "boards/document.h"
#include "boards/lookup.h"
#include "format/output_file.h"

struct tenon_path {
    Arena *arena;
    Arena *scratch; /* of the latest call, whose text it keeps */
    tenon_connection *connection;
    json_t *document;
    bool is_dataset;
};

static void start(const tenon_path *path, Arena *arena, Compiler *out) {
    *out = (Compiler){.arena = arena,
                      .connection = path->connection,
                      .sandbox = path->connection->database->sandbox,
                      .definitions = parts(out, ", ")};
}

static void restart(const tenon_path *path, Compiler *out) {
    arena_reset(path->scratch);
    start(path, path->scratch, out);
}

static Status fill_path(Arena *arena, tenon_connection *connection, const char *file,
                        const char *json, size_t length, tenon_path **out, Error *err) {
    tenon_path *path;
    TRY(ALLOC(arena, path, 1, err));
    *path = (tenon_path){.arena = arena, .connection = connection};
    TRY(arena_create_child(arena, &path->scratch, err));
    Compiler compiler;
    start(path, arena, &compiler);
    TRY(file ? document_load(&compiler, file, &path->document, &path->is_dataset, err)
             : document_parse(arena, json, length, &path->document, err));
    *out = path;
    return OK;
}

static tenon_status open_path(tenon_connection *connection, const char *file, const char *json,
                              size_t length, tenon_path **out, tenon_error *error) {
    Error err;
    Arena *arena = NULL;
    *out = NULL;
    if (arena_create_child(connection->arena, &arena, &err) == OK &&
        fill_path(arena, connection, file, json, length, out, &err) == OK)
        return TENON_OK;
    arena_destroy(arena);
    return publish_status(FAILED, &err, error);
}

tenon_status tenon_path_parse(tenon_connection *connection, const char *json, size_t length,
                              tenon_path **out, tenon_error *error) {
    return open_path(connection, NULL, json, length, out, error);
}

tenon_status tenon_path_load(tenon_connection *connection, const char *file, tenon_path **out,
                             tenon_error *error) {
    return open_path(connection, file, NULL, 0, out, error);
}

void tenon_close_path(tenon_path *path) {
    if (path) arena_destroy(path->arena);
}

bool tenon_path_is_dataset(const tenon_path *path) { return path->is_dataset; }

int tenon_path_board_count(const tenon_path *path) {
    return (int)json_array_size(field_get(path->document, "boards"));
}

/* A position would point into SQL that the caller has not seen. */
static tenon_status publish(Status status, Error *err, tenon_error *error) {
    err->position = NO_POSITION;
    return publish_status(status, err, error);
}

/* Names are checked as boards are compiled, but types and functions only by planning. When that
 * fails, the board to blame is the first whose own rows cannot be planned. */
static Status blame_first_failure(const tenon_path *path, int last, Error *err) {
    if (strcmp(err->state, STATE_CANCELED) == 0) return FAILED;
    for (int number = 0; number < last; number++) {
        Compiler compiler;
        Dataset rows;
        Names names;
        Error own;
        restart(path, &compiler);
        if (path_compile(&compiler, path->document, number, TENON_VIEW_ROWS, &rows, &own) != OK)
            break;
        if (lookup_names(&compiler, dataset_query(&compiler, &rows), &names, &own) == OK) continue;
        *err = own;
        return board_blame(path->document, number, err);
    }
    return board_blame(path->document, last, err);
}

static Status compile(const tenon_path *path, Compiler *compiler, json_t *document, int board,
                      tenon_view view, const char **sql, Error *err) {
    int count = tenon_path_board_count(path);
    if (board == TENON_LAST_BOARD) board = count;
    if (board < 0 || board > count)
        return FAIL(err, STATE_BAD_ARGUMENT, "there is no board %d: the path has %d", board, count);
    if ((unsigned)view > TENON_VIEW_CHANGES)
        return FAIL(err, STATE_BAD_ARGUMENT, "there is no view %d", (int)view);
    Dataset rows;
    Names names;
    TRY(path_compile(compiler, document, board, view, &rows, err));
    const char *query = dataset_query(compiler, &rows);
    if (lookup_names(compiler, query, &names, err) != OK)
        return blame_first_failure(path, board, err);
    return compiler_statement(compiler, query, sql, err);
}

tenon_status tenon_path_sql(tenon_path *path, int board, tenon_view view, const char **sql,
                            tenon_error *error) {
    Compiler compiler;
    Error err;
    restart(path, &compiler);
    return publish(compile(path, &compiler, path->document, board, view, sql, &err), &err, error);
}

tenon_status tenon_path_checked_sql(tenon_path *path, int board, tenon_view view, const char **sql,
                                    tenon_error *error) {
    Compiler compiler;
    Error err;
    restart(path, &compiler);
    compiler.checks = true;
    return publish(compile(path, &compiler, path->document, board, view, sql, &err), &err, error);
}

tenon_status tenon_path_json(tenon_path *path, const char **json, tenon_error *error) {
    Compiler compiler;
    Error err;
    restart(path, &compiler);
    return publish(document_spell(&compiler, path->document, NULL, json, &err), &err, error);
}

static Status write_path(const tenon_path *path, const char *file, Error *err) {
    Compiler compiler;
    OutputFile *output;
    const char *json;
    restart(path, &compiler);
    TRY(document_spell(&compiler, path->document, file, &json, err));
    TRY(output_file_open(compiler.arena, compiler.sandbox, file, &output, err));
    TRY(output_file_write(output, json, strlen(json), err));
    TRY(output_file_write(output, "\n", 1, err));
    return output_file_commit(output, err);
}

tenon_status tenon_path_save(tenon_path *path, const char *file, tenon_error *error) {
    Error err;
    Status status = write_path(path, file, &err);
    arena_reset(path->scratch);
    return publish(status, &err, error);
}

static Status write_dataset(const tenon_path *path, const char *file, uint64_t *row_count,
                            Error *err) {
    Compiler compiler;
    json_t *pinned;
    const char *sql = NULL, *json;
    restart(path, &compiler);
    compiler.checks = compiler.pins = true;
    compiler.target = file;
    TRY(document_copy(compiler.arena, path->document, &pinned, err));
    TRY(compile(path, &compiler, pinned, TENON_LAST_BOARD, TENON_VIEW_ROWS, &sql, err));
    TRY(document_spell(&compiler, pinned, file, &json, err));
    const char *metadata =
        quote_text(&compiler, format_text(&compiler, DATASET_METADATA_KEY "=%s", json));
    return lookup_command(&compiler,
                          format_text(&compiler, "COPY (%s) TO %s (FORMAT parquet, METADATA %s)",
                                      sql, quote_text(&compiler, file), metadata),
                          row_count, err);
}

tenon_status tenon_path_save_dataset(tenon_path *path, const char *file, uint64_t *row_count,
                                     tenon_error *error) {
    Error err;
    return publish(write_dataset(path, file, row_count, &err), &err, error);
}

tenon_status tenon_path_accept_inputs(tenon_path *path, tenon_error *error) {
    Compiler compiler;
    Error err;
    restart(path, &compiler);
    return publish(document_unpin(&compiler, path->document, &err), &err, error);
}
