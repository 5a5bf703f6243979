#include "kernel/aggregate_kernels.h"

#include "kernel/unaligned.h"

#include <math.h>
#if defined(__AVX512F__)
#include <immintrin.h>
#endif

/* With few groups, neighbouring rows often hit one state, and each would wait for the store of the
 * last. So a batch is first added up on its own: in vector registers under masks if the groups are
 * very few, or else in several copies of the states, among which the rows take turns. */
enum { MASKED_GROUPS = 8, FEW_GROUPS = 64, FEW_GROUPS_MIN_ROWS = 128, COPIES = 4 };

/* Values of fewer bits than this cannot overflow in the sum of a batch. */
enum { SMALL_BITS = 48 };

static ALWAYS_INLINE bool has_few_groups(GroupedRows rows) {
    return rows.groups && rows.group_count <= FEW_GROUPS && rows.count >= FEW_GROUPS_MIN_ROWS;
}

/* A width of 0 stands for the value 1, and of 16 for the low half. */
static ALWAYS_INLINE int64_t value_at(const void *values, size_t width, size_t row) {
    return width == 0    ? 1
           : width == 1  ? ((const uint8_t *)values)[row]
           : width == 16 ? ((const int64_t *)values)[2 * row]
                         : integer_at(values, width, row);
}

static ALWAYS_INLINE bool are_small(const void *values, size_t width, uint32_t count) {
    uint64_t magnitudes = 0, high_bits = 0;
    for (size_t row = 0; width >= 8 && row < count; row++) {
        uint64_t value = (uint64_t)value_at(values, width, row);
        magnitudes |= value + (UINT64_C(1) << (SMALL_BITS - 1));
        if (width == 16) high_bits |= ((const uint64_t *)values)[2 * row + 1] + (value >> 63);
    }
    return magnitudes >> SMALL_BITS == 0 && high_bits == 0;
}

#if defined(__AVX512F__)
/* Eight rows' values, widened or cut to 64 bits. */
static ALWAYS_INLINE __m512i load_values(const void *values, size_t width, size_t row) {
    if (width == 0) return _mm512_set1_epi64(1);
    const char *at = (const char *)values + row * width;
    if (width == 4) return _mm512_cvtepi32_epi64(_mm256_loadu_si256((const __m256i *)at));
    if (width == 8) return _mm512_loadu_si512(at);
    return _mm512_permutex2var_epi64(_mm512_loadu_si512(at),
                                     _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14),
                                     _mm512_loadu_si512(at + 64));
}

/* Totals the groups below `group_count`, a constant, with a register for each. */
static ALWAYS_INLINE void total_masked(GroupedRows rows, const void *values, size_t width,
                                       int group_count, int64_t *totals) {
    __m512i sums[MASKED_GROUPS] = {0};
    size_t row = 0;
    for (; row + 8 <= rows.count; row += 8) {
        __m256i groups = _mm256_loadu_si256((const __m256i *)&rows.groups[row]);
        __m512i addends = load_values(values, width, row);
        for (int group = 0; group < group_count; group++) {
            __mmask8 members = _mm256_cmpeq_epi32_mask(groups, _mm256_set1_epi32(group));
            sums[group] = _mm512_mask_add_epi64(sums[group], members, sums[group], addends);
        }
    }
    for (int group = 0; group < group_count; group++)
        totals[group] = _mm512_reduce_add_epi64(sums[group]);
    for (; row < rows.count; row++) totals[rows.groups[row]] += value_at(values, width, row);
}
#endif

/* The totals of a batch of small values in few groups. */
static ALWAYS_INLINE void total_by_group(GroupedRows rows, const void *values, size_t width,
                                         int64_t *totals) {
#if defined(__AVX512F__)
    if (rows.group_count <= MASKED_GROUPS) {
        if (rows.group_count <= MASKED_GROUPS / 2)
            total_masked(rows, values, width, MASKED_GROUPS / 2, totals);
        else
            total_masked(rows, values, width, MASKED_GROUPS, totals);
        return;
    }
#endif
    int64_t copies[COPIES][FEW_GROUPS] = {0};
    size_t row = 0;
    for (; row + COPIES <= rows.count; row += COPIES)
        for (size_t copy = 0; copy < COPIES; copy++)
            copies[copy][rows.groups[row + copy]] += value_at(values, width, row + copy);
    for (; row < rows.count; row++) copies[0][rows.groups[row]] += value_at(values, width, row);
    for (size_t group = 0; group < FEW_GROUPS; group++) {
        totals[group] = 0;
        for (size_t copy = 0; copy < COPIES; copy++) totals[group] += copies[copy][group];
    }
}

static void count_rows(GroupedRows rows, int64_t *counts) {
    if (!rows.groups) {
        counts[0] += rows.count;
    } else if (has_few_groups(rows)) {
        int64_t totals[FEW_GROUPS];
        total_by_group(rows, NULL, 0, totals);
        for (size_t group = 0; group < rows.group_count; group++) counts[group] += totals[group];
    } else {
        for (size_t row = 0; row < rows.count; row++) counts[rows.groups[row]]++;
    }
}

/* Sums the halves of the values apart, biased to be unsigned, so that no lane can overflow. */
static ALWAYS_INLINE Int128 total_of(const void *values, size_t width, uint32_t count) {
    if (width == 4) {
        int64_t total = 0;
        for (size_t row = 0; row < count; row++) total += value_at(values, width, row);
        return total;
    }
    uint64_t low = 0, high = 0;
    for (size_t row = 0; row < count; row++) {
        uint64_t biased = (uint64_t)value_at(values, width, row) ^ UINT64_C(1) << 63;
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
    if (has_few_groups(rows) && are_small(values, width, rows.count)) {
        int64_t totals[FEW_GROUPS];
        total_by_group(rows, values, width, totals);
        for (size_t group = 0; group < rows.group_count; group++)
            sum_add(&sums[group], &wraps[group], totals[group]);
        return;
    }
    for (size_t row = 0; row < rows.count; row++)
        sum_add(&sums[rows.groups[row]], &wraps[rows.groups[row]], value_at(values, width, row));
}

static void sum_integers(GroupedRows rows, const void *values, size_t width, int64_t *sums,
                         int64_t *wraps) {
    if (width == 4)
        sum_loop(rows, values, 4, sums, wraps);
    else
        sum_loop(rows, values, 8, sums, wraps);
}

static void sum_wide(GroupedRows rows, const Int128 *values, Int128 *sums, int64_t *wraps) {
    bool small = (!rows.groups || has_few_groups(rows)) && are_small(values, 16, rows.count);
    if (small && !rows.groups) {
        sum_add_wide(sums, wraps, total_of(values, 16, rows.count));
    } else if (small) {
        int64_t totals[FEW_GROUPS];
        total_by_group(rows, values, 16, totals);
        for (size_t group = 0; group < rows.group_count; group++)
            sum_add_wide(&sums[group], &wraps[group], totals[group]);
    } else {
        for (size_t row = 0; row < rows.count; row++) {
            uint32_t group = rows.groups ? rows.groups[row] : 0;
            sum_add_wide(&sums[group], &wraps[group], values[row]);
        }
    }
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
            int64_t value = value_at(values, width, row);
            held = greatest ? MAX(held, value) : MIN(held, value);
        }
        extremes[0] = held;
        return;
    }
    /* In a big group an extreme seldom changes, so a branch is cheaper than a chain of stores. */
    bool few = rows.group_count <= FEW_GROUPS;
    for (size_t row = 0; row < rows.count; row++) {
        int64_t value = value_at(values, width, row), *held = &extremes[rows.groups[row]];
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
