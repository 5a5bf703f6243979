#include "column/json_spelling.h"
#include "format/json/json.h"
#include "format/ordered_text.h"

typedef struct {
    Sink base;
    const Schema *schema;
    Text *keys; /* what comes before each column's value, such as `,"name":` */
    OutputFile *file;
    OrderedText *text;
} JsonSink;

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
            TRY(json_append_value(out, &value, err));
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
        names[i] = column->name;
        for (int number = 1; name_is_taken(schema, names, i, names[i]); number++) {
            names[i] = arena_printf(arena, "%s_%d", column->name, number);
            TRY(ARENA_CHECK(arena, names[i], err));
        }
        spelled->length = 0;
        if (i) TRY(buffer_append(spelled, ",", 1, err));
        TRY(json_append_string(spelled, names[i], strlen(names[i]), err));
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
