/* aggregate_kernels.h: folding values into arrays of states that are indexed by group.
 *
 * No value is NULL here. An integer sum is exact without wide arithmetic per row: it may wrap, and
 * a second array, touched only then, counts the wraps. */
#pragma once
#include "kernel/isa.h"

typedef struct {
    const uint32_t *groups; /* of each row; NULL puts every row in group 0 */
    uint32_t count;         /* at most 2^15 */
    uint32_t group_count;   /* all groups are below this */
} GroupedRows;

typedef struct {
    void (*count)(GroupedRows rows, int64_t *counts);
    /* `width` is 4 or 8. */
    void (*sum_integers)(GroupedRows rows, const void *values, size_t width, int64_t *sums,
                         int64_t *wraps);
    void (*sum_wide)(GroupedRows rows, const Int128 *values, Int128 *sums, int64_t *wraps);
    /* Sets `infinite` for a group with an infinite or NaN value, whose sum is no overflow. */
    void (*sum_doubles)(GroupedRows rows, const double *values, double *sums, uint8_t *infinite);
    /* `width` is 1, 4 or 8. */
    void (*extreme_integers)(GroupedRows rows, const void *values, size_t width, bool greatest,
                             int64_t *extremes);
    void (*extreme_doubles)(GroupedRows rows, const double *values, bool greatest,
                            double *extremes);
} AggregateKernels;

DECLARE_KERNELS(AggregateKernels, aggregate_kernels)

static ALWAYS_INLINE Int128 sum_total(int64_t sum, int64_t wraps) {
    return wraps * ((Int128)1 << 64) + sum;
}

static ALWAYS_INLINE void sum_add(int64_t *sum, int64_t *wraps, int64_t value) {
    int64_t total;
    if (UNLIKELY(__builtin_add_overflow(*sum, value, &total))) *wraps += value < 0 ? -1 : 1;
    *sum = total;
}

/* The true sum is `*wraps * 2^128 + *sum`. */
static ALWAYS_INLINE void sum_add_wide(Int128 *sum, int64_t *wraps, Int128 value) {
    Int128 total;
    if (UNLIKELY(__builtin_add_overflow(*sum, value, &total))) *wraps += value < 0 ? -1 : 1;
    *sum = total;
}

/* NaN is greater than every number. */
static ALWAYS_INLINE double double_extreme(double held, double value, bool greatest) {
    bool better = greatest ? value > held || value != value : value < held || held != held;
    return better ? value : held;
}
