#include "kernel/arithmetic_kernels.h"

#include <float.h>
#include <math.h>

#include "kernel/unaligned.h"

static ALWAYS_INLINE void affine_loop(const void *restrict values, size_t width, uint64_t factor,
                                      uint64_t offset, size_t count, void *restrict out,
                                      size_t out_width) {
    for (size_t i = 0; i < count; i++)
        set_integer_at(out, out_width, i, (uint64_t)integer_at(values, width, i) * factor + offset);
}

/* Before AVX-512 a 64-bit product takes three multiplies, so 1 and -1 get loops of their own. */
static ALWAYS_INLINE void affine_factors(const void *values, size_t width, int64_t factor,
                                         int64_t offset, size_t count, void *out,
                                         size_t out_width) {
    if (factor == 1)
        affine_loop(values, width, 1, (uint64_t)offset, count, out, out_width);
    else if (factor == -1)
        affine_loop(values, width, UINT64_MAX, (uint64_t)offset, count, out, out_width);
    else
        affine_loop(values, width, (uint64_t)factor, (uint64_t)offset, count, out, out_width);
}

static void affine(const void *values, size_t width, int64_t factor, int64_t offset, uint32_t count,
                   void *out, size_t out_width) {
    if (width == 4 && out_width == 4)
        affine_factors(values, 4, factor, offset, count, out, 4);
    else if (width == 4)
        affine_factors(values, 4, factor, offset, count, out, 8);
    else if (out_width == 4)
        affine_factors(values, 8, factor, offset, count, out, 4);
    else
        affine_factors(values, 8, factor, offset, count, out, 8);
}

/* Processors divide doubles a vector at a time, but integers one by one. */
static ALWAYS_INLINE int64_t quotient_at(const void *a, const void *b, size_t width, size_t row) {
    if (width == 4) {
        int32_t divisor = ((const int32_t *)b)[row];
        return (int32_t)((double)((const int32_t *)a)[row] / (double)(divisor | (divisor == 0)));
    }
    int64_t divisor = ((const int64_t *)b)[row];
    return (int64_t)((double)((const int64_t *)a)[row] / (double)(divisor | (divisor == 0)));
}

static ALWAYS_INLINE bool integer_loop(Arithmetic op, const void *restrict a,
                                       const void *restrict b, size_t width, size_t count,
                                       void *restrict out) {
    uint32_t zero_divisors = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t x = (uint64_t)integer_at(a, width, i), y = (uint64_t)integer_at(b, width, i);
        uint64_t result = op == ARITHMETIC_ADD        ? x + y
                          : op == ARITHMETIC_SUBTRACT ? x - y
                          : op == ARITHMETIC_MULTIPLY ? x * y
                                                      : (uint64_t)quotient_at(a, b, width, i);
        set_integer_at(out, width, i, op == ARITHMETIC_MODULO ? x - result * y : result);
        if (op >= ARITHMETIC_DIVIDE) zero_divisors |= y == 0;
    }
    return !zero_divisors;
}

static ALWAYS_INLINE bool integer_ops(Arithmetic op, const void *a, const void *b, size_t width,
                                      size_t count, void *out) {
    switch (op) {
    case ARITHMETIC_ADD: return integer_loop(ARITHMETIC_ADD, a, b, width, count, out);
    case ARITHMETIC_SUBTRACT: return integer_loop(ARITHMETIC_SUBTRACT, a, b, width, count, out);
    case ARITHMETIC_MULTIPLY: return integer_loop(ARITHMETIC_MULTIPLY, a, b, width, count, out);
    case ARITHMETIC_DIVIDE: return integer_loop(ARITHMETIC_DIVIDE, a, b, width, count, out);
    default: return integer_loop(ARITHMETIC_MODULO, a, b, width, count, out);
    }
}

static bool integers(Arithmetic op, const void *a, const void *b, size_t width, uint32_t count,
                     void *out) {
    return width == 4 ? integer_ops(op, a, b, 4, count, out) : integer_ops(op, a, b, 8, count, out);
}

/* Each kind of rounding is a push away from zero, and then truncation. */
static void divide_rounding(const int64_t *restrict values, int64_t divisor, Rounding rounding,
                            uint32_t count, int64_t *restrict out) {
    int64_t half = rounding == ROUND_NEAREST ? divisor / 2 : 0;
    int64_t up = rounding == ROUND_UP ? divisor - 1 : half;
    int64_t down = rounding == ROUND_DOWN ? divisor - 1 : half;
    for (size_t i = 0; i < count; i++)
        out[i] = (int64_t)((double)(values[i] + (values[i] < 0 ? -down : up)) / (double)divisor);
}

static bool magnitudes(const int64_t *restrict values, uint32_t count, int64_t *restrict out) {
    int64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= out[i] = values[i] < 0 ? (int64_t) - (uint64_t)values[i] : values[i];
    return bits >= 0;
}

static ALWAYS_INLINE bool double_loop(Arithmetic op, const double *restrict a,
                                      const double *restrict b, size_t count,
                                      double *restrict out) {
    uint64_t suspect = 0;
    for (size_t i = 0; i < count; i++) {
        double x = a[i], y = b[i];
        double result = op == ARITHMETIC_ADD        ? x + y
                        : op == ARITHMETIC_SUBTRACT ? x - y
                        : op == ARITHMETIC_MULTIPLY ? x * y
                                                    : x / y;
        out[i] = result;
        suspect |= (uint64_t) !(fabs(result) <= DBL_MAX);
        if (op >= ARITHMETIC_MULTIPLY) suspect |= (uint64_t)((result == 0) & (x != 0) & (y != 0));
    }
    return !suspect;
}

static bool doubles(Arithmetic op, const double *a, const double *b, uint32_t count, double *out) {
    switch (op) {
    case ARITHMETIC_ADD: return double_loop(ARITHMETIC_ADD, a, b, count, out);
    case ARITHMETIC_SUBTRACT: return double_loop(ARITHMETIC_SUBTRACT, a, b, count, out);
    case ARITHMETIC_MULTIPLY: return double_loop(ARITHMETIC_MULTIPLY, a, b, count, out);
    default: return double_loop(ARITHMETIC_DIVIDE, a, b, count, out);
    }
}

static ALWAYS_INLINE bool to_double_loop(const void *restrict values, size_t width, double divisor,
                                         size_t count, double *restrict out) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = integer_at(values, width, i);
        out[i] = (width == 4 ? (double)(int32_t)value : (double)value) / divisor;
        if (width == 8) bits |= (uint64_t)value + EXACT_IN_DOUBLE;
    }
    return bits < 2 * EXACT_IN_DOUBLE;
}

static bool to_double(const void *values, size_t width, double divisor, uint32_t count,
                      double *out) {
    if (width == 4) return to_double_loop(values, 4, divisor, count, out);
    if (divisor == 1) return to_double_loop(values, 8, 1, count, out);
    return to_double_loop(values, 8, divisor, count, out);
}

/* These two work on words, low one first, because compilers do not vectorise 128-bit integers. */
static bool narrow(const Int128 *values, uint32_t count, int64_t *restrict out) {
    const int64_t *restrict words = (const int64_t *)values;
    int64_t lost = 0;
    for (size_t i = 0; i < count; i++) {
        out[i] = words[2 * i];
        lost |= words[2 * i + 1] ^ (words[2 * i] >> 63);
    }
    return !lost;
}

static void widen(const int64_t *restrict values, uint32_t count, Int128 *out) {
    int64_t *restrict words = (int64_t *)out;
    for (size_t i = 0; i < count; i++) {
        words[2 * i] = values[i];
        words[2 * i + 1] = values[i] >> 63;
    }
}

/* Neri and Schneider's form of the calendar, which needs only 32-bit lanes. Years begin in March,
 * and are shifted by whole eras of 400 to make them positive. */
static ALWAYS_INLINE bool date_field_loop(DateField field, const int64_t *restrict days,
                                          size_t count, int64_t *restrict out) {
    enum { ERA_DAYS = 146097, ERAS = 82, SHIFT_DAYS = 719468 + ERAS * ERA_DAYS };
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t shifted = (uint32_t)days[i] + SHIFT_DAYS, quarters = 4 * shifted + 3;
        uint32_t in_century = quarters % ERA_DAYS | 3, day_of_year = in_century % 1461 / 4;
        uint32_t year = 100 * (quarters / ERA_DAYS) + in_century / 1461 - 400 * ERAS;
        uint32_t month_and_day = 2141 * day_of_year + 197913, is_next_year = day_of_year >= 306;
        out[i] = field == DATE_YEAR    ? (int32_t)(year + is_next_year)
                 : field == DATE_MONTH ? (int32_t)((month_and_day >> 16) - 12 * is_next_year)
                                       : (int32_t)((month_and_day & 0xffff) / 2141 + 1);
        bits |= shifted | (shifted - (ERAS * ERA_DAYS + 306)) |
                -(uint32_t)(days[i] != (int32_t)days[i]);
    }
    return bits >> 30 == 0;
}

static bool date_field(DateField field, const int64_t *days, uint32_t count, int64_t *out) {
    switch (field) {
    case DATE_YEAR: return date_field_loop(DATE_YEAR, days, count, out);
    case DATE_MONTH: return date_field_loop(DATE_MONTH, days, count, out);
    default: return date_field_loop(DATE_DAY, days, count, out);
    }
}

const ArithmeticKernels KERNELS_NAME(arithmetic_kernels) = {
    .affine = affine,
    .integers = integers,
    .divide_rounding = divide_rounding,
    .magnitudes = magnitudes,
    .doubles = doubles,
    .to_double = to_double,
    .narrow = narrow,
    .widen = widen,
    .date_field = date_field,
};
