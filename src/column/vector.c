#include "column/vector.h"

#include "kernel/vector_kernels.h"

uint64_t dictionary_new_id(void) {
    static atomic_uint_fast64_t last_id;
    return ++last_id;
}

void *batch_array(Arena *arena, size_t item_bytes) {
    return arena_alloc(arena, BATCH_ROWS * item_bytes + ARENA_SLACK_BYTES, 1);
}

Status vector_space_create(Arena *arena, Type type, VectorSpace *out, Error *err) {
    out->width = type_width(type);
    out->data = batch_array(arena, out->width);
    TRY(ARENA_CHECK(arena, out->data, err));
    return ALLOC_BATCH(arena, out->nulls, err);
}

Status vector_spaces_create(Arena *arena, const Schema *schema, VectorSpace **out, Error *err) {
    TRY(ALLOC(arena, *out, (size_t)schema->count, err));
    for (int i = 0; i < schema->count; i++)
        TRY(vector_space_create(arena, schema->items[i].type, &(*out)[i], err));
    return OK;
}

Value vector_value(const Vector *vector, Type type, uint32_t row) {
    if (vector_is_null(vector, row)) return value_null(type);
    Value value = {.type = type};
    size_t width = type_width(type);
    if (vector->dictionary)
        value.as.text = *vector_text(vector, row);
    else
        memcpy(&value.as, (const char *)vector->data + row * width, width);
    return value;
}

Vector vector_gather(Isa isa, Vector vector, const uint32_t *rows, uint32_t count,
                     const VectorSpace *space) {
    const VectorKernels *kernels = vector_kernels(isa);
    size_t width = vector.dictionary ? sizeof(uint32_t) : space->width;
    kernels->gather(vector.data, width, rows, count, space->data);
    if (vector.nulls) kernels->gather(vector.nulls, 1, rows, count, space->nulls);
    return (Vector){space->data, vector.nulls ? space->nulls : NULL, vector.dictionary};
}

Vector vector_flatten(Isa isa, Vector vector, uint32_t count, const VectorSpace *space) {
    if (vector.dictionary == NULL) return vector;
    vector_kernels(isa)->gather(vector.dictionary->values, sizeof(Text), vector.data, count,
                                space->data);
    return (Vector){space->data, vector.nulls, NULL};
}

Vector vector_repeat(const Value *value, uint32_t count, const VectorSpace *space) {
    char *data = space->data;
    size_t total = count * space->width;
    if (value->is_null) {
        memset(data, 0, total);
        memset(space->nulls, 1, count);
        return (Vector){data, space->nulls, NULL};
    }
    memcpy(data, &value->as, space->width);
    for (size_t filled = space->width; filled < total; filled *= 2)
        memcpy(data + filled, data, MIN(filled, total - filled));
    return (Vector){data, NULL, NULL};
}

Vector vector_slice(Vector vector, Type type, uint32_t first) {
    size_t width = vector.dictionary ? sizeof(uint32_t) : type_width(type);
    vector.data = (const char *)vector.data + first * width;
    if (vector.nulls) vector.nulls += first;
    return vector;
}

static Status keep_texts(Arena *arena, const Vector *vector, uint32_t count, Text *texts,
                         Error *err) {
    for (uint32_t row = 0; vector->dictionary && row < count; row++)
        texts[row] = *vector_text(vector, row);
    size_t long_bytes = 0;
    uint32_t longest = 0;
    for (uint32_t row = 0; vector->nulls && row < count; row++)
        if (vector->nulls[row]) texts[row] = (Text){0};
    for (uint32_t row = 0; row < count; row++) longest = MAX(longest, texts[row].length);
    for (uint32_t row = 0; longest > TEXT_INLINE_BYTES && row < count; row++)
        long_bytes += text_is_inline(&texts[row]) ? 0 : texts[row].length;
    if (long_bytes == 0) return OK;
    char *bytes = arena_bytes(arena, long_bytes);
    TRY(ARENA_CHECK(arena, bytes, err));
    for (uint32_t row = 0; row < count; row++) {
        if (text_is_inline(&texts[row])) continue;
        texts[row].pointer = memcpy(bytes, texts[row].pointer, texts[row].length);
        bytes += texts[row].length;
    }
    return OK;
}

Status vector_keep(Arena *arena, Vector vector, Type type, uint32_t count, Vector *out,
                   Error *err) {
    *out = (Vector){0};
    if (vector.nulls && memchr(vector.nulls, 1, count)) {
        out->nulls = arena_copy(arena, vector.nulls, count, 1);
        TRY(ARENA_CHECK(arena, out->nulls, err));
    }
    if (type_storage(type) != STORAGE_TEXT) {
        out->data = arena_copy(arena, vector.data, count, type_width(type));
        return ARENA_CHECK(arena, out->data, err);
    }
    Text *texts = vector.dictionary ? arena_alloc(arena, count, sizeof *texts)
                                    : arena_copy(arena, vector.data, count, sizeof *texts);
    TRY(ARENA_CHECK(arena, texts, err));
    out->data = texts;
    return keep_texts(arena, &vector, count, texts, err);
}
