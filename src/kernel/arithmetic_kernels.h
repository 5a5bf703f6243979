/* arithmetic_kernels.h: arithmetic on plain arrays.
 *
 * Integer kernels wrap round and check nothing: the caller knows from the operands' ranges that
 * the rows it cares about cannot overflow. Their widths are 4 or 8 bytes. */
#pragma once
#include "kernel/isa.h"

typedef enum {
    ARITHMETIC_NONE,
    ARITHMETIC_ADD,
    ARITHMETIC_SUBTRACT,
    ARITHMETIC_MULTIPLY,
    ARITHMETIC_DIVIDE,
    ARITHMETIC_MODULO,
} Arithmetic;

/* Halves go away from zero. */
typedef enum { ROUND_NEAREST, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP } Rounding;

typedef enum { DATE_YEAR, DATE_MONTH, DATE_DAY } DateField;

/* Integers up to this size, and the whole part of their quotients, are exact as doubles. */
#define EXACT_IN_DOUBLE (INT64_C(1) << 52)

typedef struct {
    /* out[i] = values[i] * factor + offset */
    void (*affine)(const void *values, size_t width, int64_t factor, int64_t offset, uint32_t count,
                   void *out, size_t out_width);
    /* To divide or take the modulo, every operand must be within EXACT_IN_DOUBLE and every quotient
     * fit the width. Returns false if a divisor is 0. */
    bool (*integers)(Arithmetic op, const void *a, const void *b, size_t width, uint32_t count,
                     void *out);
    /* The values and the divisor, which is positive, must be within EXACT_IN_DOUBLE. */
    void (*divide_rounding)(const int64_t *values, int64_t divisor, Rounding rounding,
                            uint32_t count, int64_t *out);
    /* out[i] = |values[i]|. Returns whether all of those fit. */
    bool (*magnitudes)(const int64_t *values, uint32_t count, int64_t *out);
    /* Any `op` but the modulo. Returns false if a result is not finite or may have underflowed. */
    bool (*doubles)(Arithmetic op, const double *a, const double *b, uint32_t count, double *out);
    /* out[i] = values[i] / divisor. Returns whether every value is within EXACT_IN_DOUBLE. */
    bool (*to_double)(const void *values, size_t width, double divisor, uint32_t count,
                      double *out);
    /* Returns whether every value fits. */
    bool (*narrow)(const Int128 *values, uint32_t count, int64_t *out);
    void (*widen)(const int64_t *values, uint32_t count, Int128 *out);
    /* Of days since 1970. Returns false if one is before year 1, or millions of years away. */
    bool (*date_field)(DateField field, const int64_t *days, uint32_t count, int64_t *out);
} ArithmeticKernels;

DECLARE_KERNELS(ArithmeticKernels, arithmetic_kernels)
