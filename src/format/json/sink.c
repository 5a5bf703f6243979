/* Each row is an object on its own line. Booleans and finite numbers are written as such; every
 * other value is a string in its standard spelling. */
#include <math.h>

#include "column/json_spelling.h"
#include "column/spelling.h"
#include "format/column_names.h"
#include "format/json/json.h"
#include "format/json/syntax.h"
#include "format/ordered_text.h"

typedef struct {
    Type type;
    size_t width;    /* 0 for text and bytes */
    const char *key; /* what comes before the value, such as `,"name":` */
    size_t key_length;
} JsonField;

typedef struct {
    Sink base;
    JsonField *fields;
    int field_count;
    OutputFile *file;
    OrderedText *text;
} JsonSink;

/* Copies whole vectors, and so reads and writes past the end. */
static ALWAYS_INLINE char *copy_padded(char *out, const char *bytes, size_t length) {
    for (size_t done = 0; done < length; done += sizeof(ByteVector))
        memcpy(out + done, bytes + done, sizeof(ByteVector));
    return out + length;
}

/* `out` has room for the text and its quotes, which is all that most text needs. */
static ALWAYS_INLINE Status append_string(Buffer *out, const char *text, size_t length,
                                          Error *err) {
    char *to = out->data + out->length + 1;
    for (size_t done = 0; done < length; done += sizeof(ByteVector)) {
        uint32_t step = (uint32_t)MIN(length - done, sizeof(ByteVector));
        if (UNLIKELY(mask_first(json_special_bytes(text + done), step)))
            return json_append_string(out, text, length, err);
        memcpy(to + done, text + done, sizeof(ByteVector));
    }
    to[-1] = to[length] = '"';
    out->length += length + 2;
    return OK;
}

static ALWAYS_INLINE char *write_fixed(char *out, Type type, const void *value) {
    if (type.id == TYPE_BIGINT) return digits_write_signed(out, *(const int64_t *)value);
    if (type_is_integer(type)) return digits_write_signed(out, *(const int32_t *)value);
    if (type_is_float(type) ? isfinite(*(const double *)value)
                            : type.id == TYPE_BOOLEAN || type.id == TYPE_NUMERIC)
        return out + spelling_format(type, value, out);
    *out++ = '"';
    out += spelling_format(type, value, out);
    *out++ = '"';
    return out;
}

static ALWAYS_INLINE Status append_field(Buffer *out, const JsonField *field, const Vector *vector,
                                         uint32_t row, Error *err) {
    bool is_null = vector_is_null(vector, row);
    const Text *text = field->width == 0 && !is_null ? vector_text(vector, row) : NULL;
    TRY(buffer_reserve(out, field->key_length + (text ? text->length : SPELLING_MAX_BYTES) + 2,
                       err));
    char *to = copy_padded(out->data + out->length, field->key, field->key_length);
    if (is_null)
        to = mempcpy(to, "null", 4);
    else if (!text)
        to = write_fixed(to, field->type, (const char *)vector->data + row * field->width);
    out->length = (size_t)(to - out->data);
    if (!text) return OK;
    if (field->type.id != TYPE_TEXT)
        return json_append_value(out, &(Value){.type = field->type, .as.text = *text}, err);
    return append_string(out, text_data(text), text->length, err);
}

static Status write_batch(Sink *base, int worker_id, size_t morsel, const Batch *batch,
                          Error *err) {
    JsonSink *sink = (JsonSink *)base;
    Buffer *out;
    TRY(ordered_text_buffer(sink->text, worker_id, morsel, &out, err));
    for (uint32_t row = 0; row < batch->count; row++) {
        for (int i = 0; i < sink->field_count; i++)
            TRY(append_field(out, &sink->fields[i], &batch->columns[i], row, err));
        TRY(buffer_reserve(out, 3, err));
        if (sink->field_count == 0) out->data[out->length++] = '{';
        memcpy(out->data + out->length, "}\n", 2);
        out->length += 2;
    }
    return OK;
}

static Status end_morsel(Sink *base, int worker_id, size_t morsel, Error *err) {
    return ordered_text_end_morsel(((JsonSink *)base)->text, worker_id, morsel, err);
}

static Status finish(Sink *base, Error *err) {
    return output_file_commit(((JsonSink *)base)->file, err);
}

static Status make_key(Arena *arena, const char *name, char before, JsonField *field, Error *err) {
    size_t length = strlen(name);
    const char *padded = arena_string(arena, name, length);
    TRY(ARENA_CHECK(arena, padded, err));
    Buffer *key;
    TRY(buffer_create(arena, &key, err));
    TRY(buffer_append(key, &before, 1, err));
    TRY(buffer_reserve(key, length + 2, err));
    TRY(append_string(key, padded, length, err));
    TRY(buffer_append(key, ":", 1, err));
    field->key = arena_string(arena, key->data, key->length);
    field->key_length = key->length;
    buffer_release(key);
    return ARENA_CHECK(arena, field->key, err);
}

/* Most readers keep only the last value of a repeated key, so the names must differ. */
static Status make_fields(Arena *arena, const Schema *schema, JsonField *fields, Error *err) {
    const char **names;
    TRY(column_names_of_schema(arena, schema, &names, err));
    for (int i = 0; i < schema->count; i++) {
        Type type = fields[i].type = schema->items[i].type;
        fields[i].width = type_storage(type) == STORAGE_TEXT ? 0 : type_width(type);
        TRY(make_key(arena, names[i], i ? ',' : '{', &fields[i], err));
    }
    return OK;
}

Status json_create_sink(Query *query, Arena *arena, const Schema *schema, OutputFile *file,
                        Sink **out, Error *err) {
    static const SinkOps ops = {.write = write_batch, .end_morsel = end_morsel, .finish = finish};
    JsonSink *sink;
    TRY(ALLOC(arena, sink, 1, err));
    *sink = (JsonSink){
        .base = {.ops = &ops, .keeps_order = true}, .field_count = schema->count, .file = file};
    TRY(ALLOC(arena, sink->fields, schema->count, err));
    TRY(make_fields(arena, schema, sink->fields, err));
    *out = &sink->base;
    return ordered_text_create(query, arena, file, &sink->text, err);
}
