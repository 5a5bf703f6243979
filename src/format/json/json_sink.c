#include <math.h>

#include "column/spelling.h"
#include "format/json/json.h"
#include "format/ordered_text.h"

typedef struct {
    Sink base;
    const Schema *schema;
    Text *keys; /* what comes before each column's value, such as `,"name":` */
    OutputFile *file;
    OrderedText *text;
} JsonSink;

static Status append_escape(Buffer *out, char byte, Error *err) {
    static const char plain[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *known = memchr(plain, byte, sizeof plain - 1);
    return known ? buffer_append(out, (char[]){'\\', letters[known - plain]}, 2, err)
                 : buffer_printf(out, err, "\\u%04x", byte);
}

static Status append_string(Buffer *out, const char *text, size_t length, Error *err) {
    TRY(buffer_append(out, "\"", 1, err));
    size_t start = 0;
    for (size_t i = 0; i < length; i++) {
        if (LIKELY((uint8_t)text[i] >= ' ' && text[i] != '"' && text[i] != '\\')) continue;
        TRY(buffer_append(out, text + start, i - start, err));
        TRY(append_escape(out, text[i], err));
        start = i + 1;
    }
    TRY(buffer_append(out, text + start, length - start, err));
    return buffer_append(out, "\"", 1, err);
}

static Status append_value(Buffer *out, const Value *value, Error *err) {
    if (value->is_null) return buffer_append(out, "null", 4, err);
    Type type = value->type;
    if (type.id == TYPE_TEXT)
        return append_string(out, text_data(&value->as.text), value->as.text.length, err);
    bool bare = type_is_float(type) ? isfinite(value->as.real)
                                    : type.id == TYPE_BOOLEAN || type_is_number(type);
    if (bare) return spelling_append(out, value, err);
    /* Of these spellings only that of bytes needs an escape: it starts with a backslash. */
    TRY(buffer_append(out, "\"\\", type.id == TYPE_BYTES ? 2 : 1, err));
    TRY(spelling_append(out, value, err));
    return buffer_append(out, "\"", 1, err);
}

static Status write_batch(Sink *base, int worker_id, size_t morsel, const Batch *batch,
                          Error *err) {
    JsonSink *sink = (JsonSink *)base;
    Buffer *out;
    TRY(ordered_text_buffer(sink->text, worker_id, morsel, &out, err));
    for (uint32_t row = 0; row < batch->count; row++) {
        TRY(buffer_append(out, "{", 1, err));
        for (int i = 0; i < sink->schema->count; i++) {
            Value value = vector_value(&batch->columns[i], sink->schema->items[i].type, row);
            TRY(buffer_append(out, text_data(&sink->keys[i]), sink->keys[i].length, err));
            TRY(append_value(out, &value, err));
        }
        TRY(buffer_append(out, "}\n", 2, err));
    }
    return OK;
}

static Status end_morsel(Sink *base, int worker_id, size_t morsel, Error *err) {
    return ordered_text_end_morsel(((JsonSink *)base)->text, worker_id, morsel, err);
}

static Status finish(Sink *base, Error *err) {
    return output_file_commit(((JsonSink *)base)->file, err);
}

static bool name_is_taken(const Schema *schema, const char **names, int column, const char *name) {
    for (int i = 0; i < column; i++)
        if (strcmp(names[i], name) == 0) return true;
    for (int i = column + 1; name != schema->items[column].name && i < schema->count; i++)
        if (strcmp(schema->items[i].name, name) == 0) return true;
    return false;
}

/* Most readers keep only the last value of a repeated key, so a second `id` becomes `id_1`. */
static Status make_keys(Arena *arena, const Schema *schema, Text *keys, Error *err) {
    const char **names;
    Buffer *spelled;
    TRY(ALLOC(arena, names, schema->count, err));
    TRY(buffer_create(arena, &spelled, err));
    for (int i = 0; i < schema->count; i++) {
        const Column *column = &schema->items[i];
        if (column->type.id == TYPE_NESTED)
            return FAIL(err, STATE_NOT_SUPPORTED, "cannot write the nested column \"%s\" as JSON",
                        column->name);
        names[i] = column->name;
        for (int number = 1; name_is_taken(schema, names, i, names[i]); number++) {
            names[i] = arena_printf(arena, "%s_%d", column->name, number);
            TRY(ARENA_CHECK(arena, names[i], err));
        }
        spelled->length = 0;
        if (i) TRY(buffer_append(spelled, ",", 1, err));
        TRY(append_string(spelled, names[i], strlen(names[i]), err));
        TRY(buffer_append(spelled, ":", 1, err));
        const char *key = arena_string(arena, spelled->data, spelled->length);
        TRY(ARENA_CHECK(arena, key, err));
        keys[i] = text_view(key, spelled->length);
    }
    return OK;
}

Status json_create_sink(Query *query, Arena *arena, const Schema *schema, OutputFile *file,
                        Sink **out, Error *err) {
    static const SinkOps ops = {.write = write_batch, .end_morsel = end_morsel, .finish = finish};
    JsonSink *sink;
    TRY(ALLOC(arena, sink, 1, err));
    *sink = (JsonSink){.base = {.ops = &ops, .keeps_order = true}, .schema = schema, .file = file};
    TRY(ALLOC(arena, sink->keys, schema->count, err));
    TRY(make_keys(arena, schema, sink->keys, err));
    *out = &sink->base;
    return ordered_text_create(query, arena, file, &sink->text, err);
}
