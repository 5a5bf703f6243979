#include "kernel/row_kernels.h"

#include "kernel/unaligned.h"

static ALWAYS_INLINE uint64_t distance_at(const void *values, size_t value_width, size_t i,
                                          int64_t base) {
    if (value_width != 16) return (uint64_t)integer_at(values, value_width, i) - (uint64_t)base;
    return (uint64_t)((const Int128 *)values)[i] - (uint64_t)base;
}

static ALWAYS_INLINE bool fits_loop(const void *values, size_t value_width, const uint8_t *nulls,
                                    uint32_t count, int64_t base, size_t width) {
    uint64_t bits = 0, high_bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t counted = nulls && nulls[i] ? 0 : UINT64_MAX;
        bits |= distance_at(values, value_width, i, base) & counted;
        if (value_width == 16)
            high_bits |= (uint64_t)((((const UInt128 *)values)[i] - (UInt128)base) >> 64) & counted;
    }
    return high_bits == 0 && (width == 8 || bits >> (8 * width) == 0);
}

static ALWAYS_INLINE void store_loop(FieldShape shape, const char *values, size_t value_width,
                                     size_t width, uint32_t count, char *const *restrict rows) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        char *field = rows[i] + shape.offset;
        if (width == value_width)
            memcpy(field, values + i * width, width);
        else
            store_unsigned(field, width, distance_at(values, value_width, i, shape.base));
    }
}

static ALWAYS_INLINE bool store_narrowed(FieldShape shape, const void *values, size_t value_width,
                                         const uint8_t *nulls, uint32_t count, char *const *rows) {
    if (shape.width == 1)
        store_loop(shape, values, value_width, 1, count, rows);
    else if (shape.width == 2)
        store_loop(shape, values, value_width, 2, count, rows);
    else if (shape.width == 4)
        store_loop(shape, values, value_width, 4, count, rows);
    else
        store_loop(shape, values, value_width, 8, count, rows);
    return nulls ? fits_loop(values, value_width, nulls, count, shape.base, shape.width)
                 : fits_loop(values, value_width, NULL, count, shape.base, shape.width);
}

static bool store(FieldShape shape, const void *values, const uint8_t *nulls, uint32_t count,
                  char *const *rows) {
    if (shape.width < shape.value_width) {
        if (shape.value_width == 4) return store_narrowed(shape, values, 4, nulls, count, rows);
        if (shape.value_width == 8) return store_narrowed(shape, values, 8, nulls, count, rows);
        return store_narrowed(shape, values, 16, nulls, count, rows);
    }
    switch (shape.width) {
    case 1: store_loop(shape, values, 1, 1, count, rows); break;
    case 4: store_loop(shape, values, 4, 4, count, rows); break;
    case 8: store_loop(shape, values, 8, 8, count, rows); break;
    default: store_loop(shape, values, 16, 16, count, rows); break;
    }
    return true;
}

static ALWAYS_INLINE void load_loop(FieldShape shape, char *const *restrict rows, uint32_t count,
                                    size_t width, char *restrict values, size_t value_width) {
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        const char *field = rows[i] + shape.offset;
        if (value_width == 16 && width < 16)
            ((Int128 *)values)[i] = (Int128)load_unsigned(field, width) + shape.base;
        else if (value_width == 4 || value_width == 8)
            set_integer_at(values, value_width, i,
                           load_unsigned(field, width) + (uint64_t)shape.base);
        else
            memcpy(values + i * width, field, width);
    }
}

static ALWAYS_INLINE void load_integers(FieldShape shape, char *const *rows, uint32_t count,
                                        void *values, size_t value_width) {
    if (shape.width == 1)
        load_loop(shape, rows, count, 1, values, value_width);
    else if (shape.width == 2)
        load_loop(shape, rows, count, 2, values, value_width);
    else if (shape.width == 4)
        load_loop(shape, rows, count, 4, values, value_width);
    else
        load_loop(shape, rows, count, 8, values, value_width);
}

static void load(FieldShape shape, char *const *rows, uint32_t count, void *values) {
    if (shape.value_width == 1)
        load_loop(shape, rows, count, 1, values, 1);
    else if (shape.value_width == 4)
        load_integers(shape, rows, count, values, 4);
    else if (shape.value_width == 8)
        load_integers(shape, rows, count, values, 8);
    else if (shape.width < 16)
        load_integers(shape, rows, count, values, 16);
    else
        load_loop(shape, rows, count, 16, values, 16);
}

const RowKernels KERNELS_NAME(row_kernels) = {.store = store, .load = load};
