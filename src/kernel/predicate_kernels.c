#include "kernel/predicate_kernels.h"

static ALWAYS_INLINE uint8_t is_less(Lanes lanes, const void *a, size_t i, const void *b,
                                     size_t j) {
    switch (lanes) {
    case LANES_UINT8: return ((const uint8_t *)a)[i] < ((const uint8_t *)b)[j];
    case LANES_INT32: return ((const int32_t *)a)[i] < ((const int32_t *)b)[j];
    case LANES_INT64: return ((const int64_t *)a)[i] < ((const int64_t *)b)[j];
    case LANES_INT128: return ((const Int128 *)a)[i] < ((const Int128 *)b)[j];
    default: {
        double x = ((const double *)a)[i], y = ((const double *)b)[j];
        return (x == x) & !__builtin_isgreaterequal(x, y);
    }
    }
}

static ALWAYS_INLINE uint8_t is_equal(Lanes lanes, const void *a, size_t i, const void *b,
                                      size_t j) {
    switch (lanes) {
    case LANES_UINT8: return ((const uint8_t *)a)[i] == ((const uint8_t *)b)[j];
    case LANES_INT32: return ((const int32_t *)a)[i] == ((const int32_t *)b)[j];
    case LANES_INT64: return ((const int64_t *)a)[i] == ((const int64_t *)b)[j];
    case LANES_INT128: {
        const uint64_t *x = a, *y = b;
        return ((x[2 * i] ^ y[2 * j]) | (x[2 * i + 1] ^ y[2 * j + 1])) == 0;
    }
    default: {
        double x = ((const double *)a)[i], y = ((const double *)b)[j];
        return (x == y) | ((x != x) & (y != y));
    }
    }
}

static ALWAYS_INLINE void compare_loop(Test test, Lanes lanes, size_t right_step, uint8_t negate,
                                       const void *restrict left, const void *restrict right,
                                       size_t count, uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++) {
        size_t j = i * right_step;
        out[i] = negate ^ (test == TEST_EQUAL  ? is_equal(lanes, left, i, right, j)
                           : test == TEST_LESS ? is_less(lanes, left, i, right, j)
                                               : is_less(lanes, right, j, left, i));
    }
}

static ALWAYS_INLINE void compare_lanes(Comparison how, Lanes lanes, const void *left,
                                        const void *right, size_t count, uint8_t *out) {
    if (how.right_is_single) {
        if (how.test == TEST_EQUAL)
            compare_loop(TEST_EQUAL, lanes, 0, how.negate, left, right, count, out);
        else if (how.test == TEST_LESS)
            compare_loop(TEST_LESS, lanes, 0, how.negate, left, right, count, out);
        else
            compare_loop(TEST_GREATER, lanes, 0, how.negate, left, right, count, out);
    } else if (how.test == TEST_EQUAL) {
        compare_loop(TEST_EQUAL, lanes, 1, how.negate, left, right, count, out);
    } else {
        bool swap = how.test == TEST_GREATER;
        compare_loop(TEST_LESS, lanes, 1, how.negate, swap ? right : left, swap ? left : right,
                     count, out);
    }
}

static void compare(Comparison how, Lanes lanes, const void *left, const void *right,
                    uint32_t count, uint8_t *out) {
    switch (lanes) {
    case LANES_UINT8: compare_lanes(how, LANES_UINT8, left, right, count, out); break;
    case LANES_INT32: compare_lanes(how, LANES_INT32, left, right, count, out); break;
    case LANES_INT64: compare_lanes(how, LANES_INT64, left, right, count, out); break;
    case LANES_INT128: compare_lanes(how, LANES_INT128, left, right, count, out); break;
    case LANES_DOUBLE: compare_lanes(how, LANES_DOUBLE, left, right, count, out); break;
    }
}

static void compare_text(Comparison how, const Text *left, const Text *right, const uint32_t *rows,
                         uint32_t count, uint8_t *out) {
    size_t right_step = !how.right_is_single;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = rows ? rows[i] : i;
        const Text *a = &left[row], *b = &right[row * right_step];
        bool holds = how.test == TEST_EQUAL  ? text_equal(a, b)
                     : how.test == TEST_LESS ? text_compare(a, b) < 0
                                             : text_compare(a, b) > 0;
        out[row] = holds ^ how.negate;
    }
}

static void and_flags(const uint8_t *a, const uint8_t *b, uint8_t negate, uint32_t count,
                      uint8_t *out) {
    for (size_t i = 0; i < count; i++) out[i] = a[i] & (b[i] ^ negate);
}

static void not_flags(const uint8_t *flags, uint32_t count, uint8_t *out) {
    for (size_t i = 0; i < count; i++) out[i] = flags[i] ^ 1;
}

static bool keep_open(const uint8_t *restrict flags, uint8_t negate, const uint8_t *restrict nulls,
                      uint8_t null_keeps, uint32_t count, uint8_t *restrict open) {
    uint8_t any = 0;
    if (nulls == NULL) {
        for (size_t i = 0; i < count; i++) any |= open[i] &= flags[i] ^ negate;
    } else {
        for (size_t i = 0; i < count; i++)
            any |= open[i] &= ((flags[i] ^ negate) & (nulls[i] ^ 1)) | (nulls[i] & null_keeps);
    }
    return any;
}

/* Masks instead of a conditional, which compilers turn into a branch round the store. */
static ALWAYS_INLINE void blend_loop(const uint8_t *restrict take, const void *restrict values,
                                     size_t step, size_t width, size_t count, void *restrict out) {
    for (size_t i = 0; i < count; i++) {
        if (width == 1) {
            uint8_t *to = (uint8_t *)out + i;
            *to ^= (*to ^ ((const uint8_t *)values)[i * step]) & (uint8_t)-take[i];
        } else if (width == 4) {
            uint32_t *to = (uint32_t *)out + i;
            *to ^= (*to ^ ((const uint32_t *)values)[i * step]) & -(uint32_t)take[i];
        } else {
            size_t words = width / 8;
            uint64_t *to = (uint64_t *)out + i * words;
            const uint64_t *from = (const uint64_t *)values + i * step * words;
            for (size_t w = 0; w < words; w++) to[w] ^= (to[w] ^ from[w]) & -(uint64_t)take[i];
        }
    }
}

static ALWAYS_INLINE void blend_widths(const uint8_t *take, const void *values, size_t step,
                                       size_t width, size_t count, void *out) {
    switch (width) {
    case 1: blend_loop(take, values, step, 1, count, out); break;
    case 4: blend_loop(take, values, step, 4, count, out); break;
    case 8: blend_loop(take, values, step, 8, count, out); break;
    default: blend_loop(take, values, step, 16, count, out); break;
    }
}

static void blend(const uint8_t *take, const void *values, bool is_single, size_t width,
                  uint32_t count, void *out) {
    if (is_single)
        blend_widths(take, values, 0, width, count, out);
    else
        blend_widths(take, values, 1, width, count, out);
}

static void test_bits(uint32_t bits, const uint32_t *restrict codes, uint32_t count,
                      uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++) out[i] = bits >> (codes[i] & 31) & 1;
}

const PredicateKernels KERNELS_NAME(predicate_kernels) = {
    .compare = compare,
    .compare_text = compare_text,
    .and_flags = and_flags,
    .not_flags = not_flags,
    .keep_open = keep_open,
    .blend = blend,
    .test_bits = test_bits,
};
