#include "kernel/aggregate_kernels.h"

#include <math.h>

/* With few groups, neighbouring rows often hit one state, and each would wait for the store of the
 * last. So they take turns among copies of the states, which are folded once per batch. */
enum { FEW_GROUPS = 64, COPIES = 4, COPIES_MIN_ROWS = 256 };

static ALWAYS_INLINE bool wants_copies(GroupedRows rows) {
    return rows.group_count <= FEW_GROUPS && rows.count >= COPIES_MIN_ROWS;
}

static ALWAYS_INLINE int64_t integer_at(const void *values, size_t width, size_t row) {
    return width == 1   ? ((const uint8_t *)values)[row]
           : width == 4 ? ((const int32_t *)values)[row]
                        : ((const int64_t *)values)[row];
}

static void count_rows(GroupedRows rows, int64_t *counts) {
    if (!rows.groups) {
        counts[0] += rows.count;
        return;
    }
    size_t row = 0;
    if (wants_copies(rows)) {
        uint32_t copies[COPIES][FEW_GROUPS] = {0};
        for (; row + COPIES <= rows.count; row += COPIES)
            for (size_t copy = 0; copy < COPIES; copy++) copies[copy][rows.groups[row + copy]]++;
        for (size_t copy = 0; copy < COPIES; copy++)
            for (size_t group = 0; group < rows.group_count; group++)
                counts[group] += copies[copy][group];
    }
    for (; row < rows.count; row++) counts[rows.groups[row]]++;
}

/* Sums the halves of the values apart, biased to be unsigned, so that no lane can overflow. */
static ALWAYS_INLINE Int128 total_of(const void *values, size_t width, uint32_t count) {
    if (width == 4) {
        int64_t total = 0;
        for (size_t row = 0; row < count; row++) total += integer_at(values, width, row);
        return total;
    }
    uint64_t low = 0, high = 0;
    for (size_t row = 0; row < count; row++) {
        uint64_t biased = (uint64_t)integer_at(values, width, row) ^ UINT64_C(1) << 63;
        low += (uint32_t)biased;
        high += biased >> 32;
    }
    return ((Int128)high << 32) + low - ((Int128)count << 63);
}

static ALWAYS_INLINE void sum_loop(GroupedRows rows, const void *values, size_t width,
                                   int64_t *sums, int64_t *wraps) {
    if (!rows.groups) {
        Int128 total = total_of(values, width, rows.count) + sums[0];
        sums[0] = (int64_t)total;
        wraps[0] += (int64_t)((total - sums[0]) >> 64);
        return;
    }
    size_t row = 0;
    if (wants_copies(rows)) {
        int64_t copies[FEW_GROUPS][COPIES];
        memset(copies, 0, rows.group_count * sizeof *copies);
        for (; row + COPIES <= rows.count; row += COPIES)
            for (size_t copy = 0; copy < COPIES; copy++) {
                size_t group = rows.groups[row + copy];
                int64_t value = integer_at(values, width, row + copy);
                if (width == 4)
                    copies[group][copy] += value;
                else
                    sum_add(&copies[group][copy], &wraps[group], value);
            }
        for (size_t group = 0; group < rows.group_count; group++)
            for (size_t copy = 0; copy < COPIES; copy++)
                sum_add(&sums[group], &wraps[group], copies[group][copy]);
    }
    for (; row < rows.count; row++)
        sum_add(&sums[rows.groups[row]], &wraps[rows.groups[row]], integer_at(values, width, row));
}

static void sum_integers(GroupedRows rows, const void *values, size_t width, int64_t *sums,
                         int64_t *wraps) {
    if (width == 4)
        sum_loop(rows, values, 4, sums, wraps);
    else
        sum_loop(rows, values, 8, sums, wraps);
}

static void sum_wide(GroupedRows rows, const Int128 *values, Int128 *sums, int64_t *wraps) {
    if (!rows.groups) {
        Int128 sum = sums[0];
        for (size_t row = 0; row < rows.count; row++) sum_add_wide(&sum, wraps, values[row]);
        sums[0] = sum;
        return;
    }
    for (size_t row = 0; row < rows.count; row++)
        sum_add_wide(&sums[rows.groups[row]], &wraps[rows.groups[row]], values[row]);
}

/* A few values are added in order, so that small sums round as they do in other engines. */
static double total_of_doubles(double total, const double *values, uint32_t count) {
    enum { LANES = 16, LANES_MIN_ROWS = 256 };
    size_t row = 0;
    if (count >= LANES_MIN_ROWS) {
        double lanes[LANES];
        memcpy(lanes, values, sizeof lanes);
        for (row = LANES; row + LANES <= count; row += LANES)
            for (size_t lane = 0; lane < LANES; lane++) lanes[lane] += values[row + lane];
        for (size_t lane = 0; lane < LANES; lane++) total += lanes[lane];
    }
    for (; row < count; row++) total += values[row];
    return total;
}

static void sum_doubles(GroupedRows rows, const double *values, double *sums, uint8_t *infinite) {
    if (rows.groups) {
        for (size_t row = 0; row < rows.count; row++) sums[rows.groups[row]] += values[row];
    } else {
        sums[0] = total_of_doubles(sums[0], values, rows.count);
        if (isfinite(sums[0])) return;
    }
    uint64_t any = 0;
    for (size_t row = 0; row < rows.count; row++) any |= !(fabs(values[row]) < INFINITY);
    for (size_t row = 0; any && row < rows.count; row++)
        if (!isfinite(values[row])) infinite[rows.groups ? rows.groups[row] : 0] = 1;
}

static ALWAYS_INLINE void extreme_loop(GroupedRows rows, const void *values, size_t width,
                                       bool greatest, int64_t *extremes) {
    if (!rows.groups) {
        int64_t held = extremes[0];
        for (size_t row = 0; row < rows.count; row++) {
            int64_t value = integer_at(values, width, row);
            held = greatest ? MAX(held, value) : MIN(held, value);
        }
        extremes[0] = held;
        return;
    }
    /* In a big group an extreme seldom changes, so a branch is cheaper than a chain of stores. */
    bool few = rows.group_count <= FEW_GROUPS;
    for (size_t row = 0; row < rows.count; row++) {
        int64_t value = integer_at(values, width, row), *held = &extremes[rows.groups[row]];
        if (!few)
            *held = greatest ? MAX(*held, value) : MIN(*held, value);
        else if (UNLIKELY(greatest ? value > *held : value < *held))
            *held = value;
    }
}

static ALWAYS_INLINE void extreme_by_width(GroupedRows rows, const void *values, size_t width,
                                           bool greatest, int64_t *extremes) {
    switch (width) {
    case 1: extreme_loop(rows, values, 1, greatest, extremes); break;
    case 4: extreme_loop(rows, values, 4, greatest, extremes); break;
    default: extreme_loop(rows, values, 8, greatest, extremes); break;
    }
}

static void extreme_integers(GroupedRows rows, const void *values, size_t width, bool greatest,
                             int64_t *extremes) {
    if (greatest)
        extreme_by_width(rows, values, width, true, extremes);
    else
        extreme_by_width(rows, values, width, false, extremes);
}

static void extreme_doubles(GroupedRows rows, const double *values, bool greatest,
                            double *extremes) {
    for (size_t row = 0; row < rows.count; row++) {
        double value = values[row], *held = &extremes[rows.groups ? rows.groups[row] : 0];
        if (greatest ? value <= *held : value >= *held) continue;
        *held = double_extreme(*held, value, greatest);
    }
}

const AggregateKernels KERNELS_NAME(aggregate_kernels) = {
    .count = count_rows,
    .sum_integers = sum_integers,
    .sum_wide = sum_wide,
    .sum_doubles = sum_doubles,
    .extreme_integers = extreme_integers,
    .extreme_doubles = extreme_doubles,
};
