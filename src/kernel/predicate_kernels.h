/* predicate_kernels.h: comparisons and three-valued logic on plain arrays.
 *
 * A flag is a byte, 0 or 1. Where `negate` is 1 the answer is inverted. */
#pragma once
#include "kernel/isa.h"
#include "kernel/text.h"

typedef enum { LANES_UINT8, LANES_INT32, LANES_INT64, LANES_INT128, LANES_DOUBLE } Lanes;

/* With `negate`, these make all six comparisons. NaN is greatest and equals itself. */
typedef enum { TEST_EQUAL, TEST_LESS, TEST_GREATER } Test;

typedef struct {
    Test test;
    uint8_t negate;
    bool right_is_single; /* the right array is one value, for every row */
} Comparison;

typedef struct {
    void (*compare)(Comparison how, Lanes lanes, const void *left, const void *right,
                    uint32_t count, uint8_t *out);
    /* Sets the flags of the `count` listed rows only; of the first `count` if `rows` is NULL. */
    void (*compare_text)(Comparison how, const Text *left, const Text *right, const uint32_t *rows,
                         uint32_t count, uint8_t *out);
    /* out[i] = a[i] & (b[i] ^ negate); `out` may be either input. */
    void (*and_flags)(const uint8_t *a, const uint8_t *b, uint8_t negate, uint32_t count,
                      uint8_t *out);
    void (*not_flags)(const uint8_t *flags, uint32_t count, uint8_t *out);
    /* open[i] &= flags[i] ^ negate, except that a NULL row's flag counts as `null_keeps`. `nulls`
     * may be NULL. Returns whether any row is still open. */
    bool (*keep_open)(const uint8_t *flags, uint8_t negate, const uint8_t *nulls,
                      uint8_t null_keeps, uint32_t count, uint8_t *open);
    /* out[i] = values[is_single ? 0 : i] where take[i] is set. Widths are 1, 4, 8 or 16 bytes. */
    void (*blend)(const uint8_t *take, const void *values, bool is_single, size_t width,
                  uint32_t count, void *out);
    /* out[i] = bit codes[i] of `bits`. */
    void (*test_bits)(uint32_t bits, const uint32_t *codes, uint32_t count, uint8_t *out);
} PredicateKernels;

DECLARE_KERNELS(PredicateKernels, predicate_kernels)
