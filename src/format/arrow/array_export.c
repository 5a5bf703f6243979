#include "format/arrow/array_export.h"

#include "kernel/unaligned.h"

enum { VALIDITY, VALUES, DATA };

Status arrow_builder_create(Arena *arena, Type type, ArrowBuilder *out, Error *err) {
    *out = (ArrowBuilder){.type = type, .arrow = arrow_type_from_sql(type)};
    out->buffer_count = type_storage(type) == STORAGE_TEXT ? 3 : 2;
    for (int i = 0; i < out->buffer_count; i++) TRY(buffer_create(arena, &out->buffers[i], err));
    return OK;
}

void arrow_builder_clear(ArrowBuilder *builder) {
    builder->length = builder->null_count = 0;
    for (int i = 0; i < builder->buffer_count; i++) builder->buffers[i]->length = 0;
}

/* Appends each flag xor `flip`, or ones if there are no flags, after `length` bits. Bits past the
 * end are kept 0. `*set_count` is raised by the number of flags set. */
static Status append_bits(Buffer *bits, int64_t length, const uint8_t *flags, uint8_t flip,
                          int64_t count, int64_t *set_count, Error *err) {
    size_t new_bytes = (size_t)(length + count + 7) / 8 - bits->length;
    TRY(buffer_reserve(bits, new_bytes, err));
    memset(bits->data + bits->length, 0, new_bytes + 1);
    bits->length += new_bytes;
    uint8_t *out = (uint8_t *)bits->data + length / 8;
    for (int64_t i = 0; i < count; i += 8, out++) {
        unsigned wanted = (1U << MIN(count - i, 8)) - 1;
        uint64_t word = flags ? load_word(flags + i) & UINT64_C(0x0101010101010101) : 0;
        unsigned packed = (unsigned)(word * UINT64_C(0x0102040810204080) >> 56) & wanted;
        *set_count += __builtin_popcount(packed);
        packed = (flip ? packed ^ wanted : packed) << length % 8;
        out[0] |= (uint8_t)packed;
        out[1] = (uint8_t)(packed >> 8);
    }
    return OK;
}

static Status append_validity(ArrowBuilder *builder, const uint8_t *nulls, uint32_t count,
                              Error *err) {
    Buffer *bits = builder->buffers[VALIDITY];
    if (builder->null_count == 0) {
        if (!nulls || !memchr(nulls, 1, count)) return OK;
        TRY(append_bits(bits, 0, NULL, 1, builder->length, &builder->null_count, err));
    }
    return append_bits(bits, builder->length, nulls, 1, count, &builder->null_count, err);
}

static Status append_texts(ArrowBuilder *builder, Vector vector, uint32_t count, Error *err) {
    enum { SHORT_BYTES = 32 };
    Buffer *offsets = builder->buffers[VALUES], *data = builder->buffers[DATA];
    if (offsets->length == 0) TRY(buffer_append(offsets, &(int32_t){0}, sizeof(int32_t), err));
    TRY(buffer_reserve(offsets, count * sizeof(int32_t), err));
    int32_t *ends = (int32_t *)(offsets->data + offsets->length);
    size_t end = data->length;
    for (uint32_t row = 0; row < count; row++) {
        end += vector_is_null(&vector, row) ? 0 : vector_text(&vector, row)->length;
        ends[row] = (int32_t)end;
    }
    if (end > INT32_MAX)
        return FAIL(err, STATE_LIMIT, "an Arrow array cannot hold over 2 GiB of text");
    TRY(buffer_reserve(data, end - data->length, err));
    char *out = data->data;
    for (uint32_t row = 0; row < count; row++) {
        const Text *text = vector_text(&vector, row);
        const int32_t *end_before = ends + row - 1;
        size_t length = (size_t)(ends[row] - *end_before);
        if (LIKELY(length <= SHORT_BYTES))
            memcpy(out + *end_before, text_data(text), SHORT_BYTES);
        else
            memcpy(out + *end_before, text->pointer, length);
    }
    offsets->length += count * sizeof(int32_t);
    data->length = end;
    return OK;
}

static Status convert_intervals(const Vector *vector, uint32_t count, void *out, Error *err) {
    struct {
        int32_t months, days;
        int64_t nanos;
    } *parts = out;
    const Interval *intervals = vector->data;
    for (uint32_t row = 0; row < count; row++) {
        parts[row].months = intervals[row].months;
        parts[row].days = intervals[row].days;
        if (__builtin_mul_overflow(intervals[row].micros, 1000, &parts[row].nanos) &&
            !vector_is_null(vector, row))
            return FAIL(err, STATE_OUT_OF_RANGE, "an interval has more hours than Arrow can hold");
    }
    return OK;
}

static Status append_fixed(ArrowBuilder *builder, const Vector *vector, uint32_t count,
                           Error *err) {
    Buffer *values = builder->buffers[VALUES];
    size_t width = (size_t)builder->arrow.width;
    TRY(buffer_reserve(values, count * width, err));
    void *restrict out = values->data + values->length;
    const void *in = vector->data;
    values->length += count * width;
    if (builder->type.id == TYPE_INTERVAL)
        TRY(convert_intervals(vector, count, out, err));
    else if (width == type_width(builder->type))
        memcpy(out, in, count * width);
    else if (builder->type.id == TYPE_NUMERIC)
        for (uint32_t row = 0; row < count; row++)
            ((Int128 *)out)[row] = ((const int64_t *)in)[row];
    else if (builder->type.id == TYPE_REAL)
        for (uint32_t row = 0; row < count; row++)
            ((float *)out)[row] = (float)((const double *)in)[row];
    else
        for (uint32_t row = 0; row < count; row++)
            ((int16_t *)out)[row] = (int16_t)((const int32_t *)in)[row];
    /* What lies under a NULL may be another row's value, which must not reach the file. */
    for (uint32_t row = 0; vector->nulls && row < count; row++)
        if (vector->nulls[row]) memset((char *)out + row * width, 0, width);
    return OK;
}

static Status append_booleans(ArrowBuilder *builder, const Vector *vector, uint32_t count,
                              Error *err) {
    uint8_t truths[BATCH_ROWS] = {0};
    int64_t true_count = 0;
    for (uint32_t row = 0; row < count; row++)
        truths[row] = ((const uint8_t *)vector->data)[row] & !vector_is_null(vector, row);
    return append_bits(builder->buffers[VALUES], builder->length, truths, 0, count, &true_count,
                       err);
}

Status arrow_builder_append(ArrowBuilder *builder, const Vector *vector, uint32_t count,
                            Error *err) {
    Storage storage = type_storage(builder->type);
    TRY(append_validity(builder, vector->nulls, count, err));
    TRY(storage == STORAGE_TEXT   ? append_texts(builder, *vector, count, err)
        : storage == STORAGE_BOOL ? append_booleans(builder, vector, count, err)
                                  : append_fixed(builder, vector, count, err));
    builder->length += count;
    return OK;
}
