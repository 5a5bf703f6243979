/* half_float.h: IEEE 754 numbers of 16 bits. */
#pragma once
#include <math.h>

#include "base/base.h"

static inline double half_float_to_double(uint16_t bits) {
    int exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
    double sign = bits >> 15 ? -1 : 1;
    if (exponent == 0x1f) return fraction ? NAN : sign * INFINITY;
    return sign * ldexp(fraction + (exponent ? 0x400 : 0), MAX(exponent, 1) - 25);
}

/* `value` is one that a half can represent. */
static inline uint16_t half_float_from_double(double value) {
    int sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value)) return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    /* Counted in steps of its exponent, a normal value carries a 1 into the exponent's bits. */
    int exponent = value == 0 ? -14 : MAX(ilogb(value), -14);
    return (uint16_t)(sign | (((exponent + 14) << 10) + (int)ldexp(fabs(value), 10 - exponent)));
}
