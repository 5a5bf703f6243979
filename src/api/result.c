/* Executing a prepared statement, and taking its rows. */
#include <ctype.h>
#include <unistd.h>

#include "api/commands.h"
#include "column/nested_type.h"
#include "column/spelling.h"

struct tenon_result {
    tenon_statement *statement;
    Run *run;
    tenon_column *columns;
    const Batch *batch; /* NULL before the first and after the last */
    Buffer *spelled;
    bool finished, failed;
    Error failure;
};

static Status pass_binds(const tenon_statement *statement, Run *run, Error *err) {
    int count = statement->ast->parameters.count;
    Value *binds;
    TRY(ALLOC(run->query.arena, binds, count, err));
    for (int i = 0; i < count; i++) {
        const char *name = statement->ast->parameters.items[i];
        if (!statement->parameters[i].bound)
            return FAIL(err, STATE_UNKNOWN_PARAMETER, "no value is bound to the parameter %c%s",
                        isdigit((unsigned char)name[0]) ? '$' : ':', name);
        binds[i] = statement->parameters[i].value;
        TRY(value_keep(run->query.arena, &binds[i], err));
    }
    run->request.binds = binds;
    run->request.bind_count = count;
    return OK;
}

/* Even on failure, `*run` is the caller's to end. */
static Status start(tenon_statement *statement, bool text_output, Run **run, Error *err) {
    *run = NULL;
    TRY(run_begin(statement->connection, run, err));
    (*run)->request.text_output = text_output;
    TRY(pass_binds(statement, *run, err));
    return command_start(*run, statement->ast, err);
}

static Status run_to_output(tenon_statement *statement, const tenon_output *output, Run **run,
                            Error *err) {
    static const FileFormat formats[] = {[TENON_FORMAT_AUTO] = FORMAT_UNDECIDED,
                                         [TENON_FORMAT_CSV] = FORMAT_CSV,
                                         [TENON_FORMAT_JSON] = FORMAT_JSON,
                                         [TENON_FORMAT_PARQUET] = FORMAT_PARQUET};
    if (tenon_kind(statement) == TENON_STATEMENT_COMMAND) return start(statement, false, run, err);
    if (!output || (size_t)output->format >= COUNT_OF(formats))
        return FAIL(err, STATE_BAD_ARGUMENT, "a statement that gives rows needs a valid output");
    FileOptions options = {.format = formats[output->format]};
    if (statement->ast->kind == AST_STATEMENT_COPY)
        TRY(copy_options(&statement->ast->copy, output->path, &options, err));
    TRY(file_options_for_output(&options, output->path, err));
    TRY(start(statement, options.format == FORMAT_CSV, run, err));

    Arena *arena = (*run)->query.arena;
    OutputFile *file;
    if (output->path) {
        TRY(output_file_open(arena, output->path, &file, err));
    } else {
        const char *name = output->descriptor == STDOUT_FILENO ? "standard output" : "the output";
        TRY(output_file_adopt(arena, output->descriptor, name, &file, err));
    }
    Sink *sink;
    TRY(file_create_sink(&(*run)->query, &(*run)->columns, &options, file, &sink, err));
    return run_write(*run, sink, err);
}

tenon_status tenon_run(tenon_statement *statement, const tenon_output *output, uint64_t *row_count,
                       tenon_error *error) {
    Error err;
    Run *run = NULL;
    Status status = run_to_output(statement, output, &run, &err);
    if (row_count) *row_count = status == OK ? run->row_count : 0;
    run_end(run);
    return publish_status(status, &err, error);
}

static Status describe_column(Arena *arena, const Column *column, tenon_column *out, Error *err) {
    static const tenon_type types[] = {
        [TYPE_UNKNOWN] = TENON_TEXT,        [TYPE_BOOLEAN] = TENON_BOOLEAN,
        [TYPE_SMALLINT] = TENON_SMALLINT,   [TYPE_INTEGER] = TENON_INTEGER,
        [TYPE_BIGINT] = TENON_BIGINT,       [TYPE_NUMERIC] = TENON_NUMERIC,
        [TYPE_REAL] = TENON_REAL,           [TYPE_DOUBLE] = TENON_DOUBLE,
        [TYPE_TEXT] = TENON_TEXT,           [TYPE_BYTES] = TENON_BYTES,
        [TYPE_DATE] = TENON_DATE,           [TYPE_TIME] = TENON_TIME,
        [TYPE_TIMESTAMP] = TENON_TIMESTAMP, [TYPE_INTERVAL] = TENON_INTERVAL,
        [TYPE_NESTED] = TENON_NESTED,       [TYPE_UUID] = TENON_UUID};
    static const int unit_digits[] = {[UNIT_MILLIS] = 3, [UNIT_MICROS] = 6, [UNIT_NANOS] = 9};
    Type type = column->type;
    bool has_unit = type.id == TYPE_TIME || type.id == TYPE_TIMESTAMP;
    *out = (tenon_column){.name = column->name,
                          .type_name = type_full_name(arena, type),
                          .type = types[type.id],
                          .precision = type.precision,
                          .scale = has_unit ? unit_digits[type.unit] : type.scale,
                          .zoned = type.zoned};
    return ARENA_CHECK(arena, out->type_name, err);
}

static Status execute(tenon_statement *statement, tenon_result_form form, Run **run,
                      tenon_result **out, Error *err) {
    TRY(start(statement, form == TENON_AS_WRITTEN, run, err));
    Arena *arena = (*run)->query.arena;
    const Schema *columns = &(*run)->columns;
    tenon_result *result;
    TRY(ALLOC(arena, result, 1, err));
    TRY(ALLOC(arena, result->columns, columns->count, err));
    TRY(buffer_create(arena, &result->spelled, err));
    for (int i = 0; i < columns->count; i++)
        TRY(describe_column(arena, &columns->items[i], &result->columns[i], err));
    result->run = *run;
    result->statement = statement;
    statement->references++;
    *out = result;
    return OK;
}

tenon_status tenon_execute(tenon_statement *statement, tenon_result_form form, tenon_result **out,
                           tenon_error *error) {
    Error err;
    Run *run;
    *out = NULL;
    Status status = execute(statement, form, &run, out, &err);
    if (status == OK)
        run_pause(run);
    else
        run_end(run);
    return publish_status(status, &err, error);
}

void tenon_close_result(tenon_result *result) {
    if (!result) return;
    tenon_statement *statement = result->statement;
    run_end(result->run);
    tenon_close_statement(statement);
}

int tenon_column_count(const tenon_result *result) { return result->run->columns.count; }

const tenon_column *tenon_column_at(const tenon_result *result, int column) {
    return column >= 0 && column < tenon_column_count(result) ? &result->columns[column] : NULL;
}

tenon_status tenon_next(tenon_result *result, size_t *row_count, tenon_error *error) {
    if (!result->finished) {
        run_resume(result->run);
        result->failed = run_next(result->run, &result->batch, &result->failure) != OK;
        run_pause(result->run);
        if (result->failed) result->batch = NULL;
        result->finished = !result->batch;
    }
    *row_count = result->batch ? result->batch->count : 0;
    return publish_status(result->failed ? FAILED : OK, &result->failure, error);
}

static const Vector *vector_at(const tenon_result *result, int column, size_t row) {
    assert(result->batch && tenon_column_at(result, column) && row < result->batch->count);
    return &result->batch->columns[column];
}

static Type type_at(const tenon_result *result, int column) {
    return result->run->columns.items[column].type;
}

const uint8_t *tenon_nulls(const tenon_result *result, int column) {
    return vector_at(result, column, 0)->nulls;
}

const void *tenon_values(const tenon_result *result, int column) {
    const Vector *vector = vector_at(result, column, 0);
    Type type = type_at(result, column);
    return type_storage(type) == STORAGE_TEXT || type.id == TYPE_UUID ? NULL : vector->data;
}

const char *tenon_bytes(const tenon_result *result, int column, size_t row, size_t *length) {
    const Vector *vector = vector_at(result, column, row);
    tenon_type type = result->columns[column].type;
    *length = 0;
    if ((type != TENON_TEXT && type != TENON_BYTES) || vector_is_null(vector, (uint32_t)row))
        return NULL;
    const Text *text = vector_text(vector, (uint32_t)row);
    *length = text->length;
    return text_data(text);
}

static Status spell(Buffer *out, const Value *value, Error *err) {
    out->length = 0;
    TRY(spelling_append(out, value, err));
    return buffer_append(out, "", 1, err);
}

tenon_status tenon_text(tenon_result *result, int column, size_t row, const char **text,
                        size_t *length, tenon_error *error) {
    const Vector *vector = vector_at(result, column, row);
    Value value = vector_value(vector, type_at(result, column), (uint32_t)row);
    Error err;
    Status status = value.is_null ? OK : spell(result->spelled, &value, &err);
    bool spelled = status == OK && !value.is_null;
    *text = spelled ? result->spelled->data : NULL;
    if (length) *length = spelled ? result->spelled->length - 1 : 0;
    return publish_status(status, &err, error);
}
