/* vector_kernels.h: moving and selecting the values of plain arrays.
 *
 * A selection is an array of row numbers. Outputs need room for 64 bytes past their last value,
 * and inputs must be readable that far. Widths are 1, 4, 8 or 16 bytes. */
#pragma once
#include "kernel/isa.h"
#include "kernel/text.h"

typedef struct {
    /* out[i] = values[rows[i]] */
    void (*gather)(const void *values, size_t width, const uint32_t *rows, uint32_t count,
                   void *out);
    /* out[rows[i]] = values[i] */
    void (*scatter)(const void *values, size_t width, const uint32_t *rows, uint32_t count,
                    void *out);
    /* Lists the rows whose flag, 0 or 1, equals `wanted`. Returns how many. */
    uint32_t (*select)(const uint8_t *flags, uint8_t wanted, uint32_t count, uint32_t *rows);
    /* out[i] = a[i] | b[i]; `out` may be either input. */
    void (*or_flags)(const uint8_t *a, const uint8_t *b, uint32_t count, uint8_t *out);
    bool (*any_flag)(const uint8_t *flags, uint32_t count);
    /* Lowers `*min` and raises `*max` to cover the 4- or 8-byte integers that are not NULL.
     * `nulls` may be NULL. */
    void (*widen_range)(const void *values, size_t width, const uint8_t *nulls, uint32_t count,
                        int64_t *min, int64_t *max);
    uint32_t (*longest_text)(const Text *texts, uint32_t count);
    /* A copy that will not be read soon: it does not pass through the cache. `out` is aligned to a
     * cache line, and `bytes` is a multiple of one. */
    void (*copy_uncached)(const void *values, size_t bytes, void *out);
} VectorKernels;

DECLARE_KERNELS(VectorKernels, vector_kernels)
