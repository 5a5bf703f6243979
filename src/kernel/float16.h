/* float16.h: IEEE 754's half precision, in the low 16 bits of an integer. */
#pragma once
#include "base/base.h"

#include <math.h>

static inline double float16_to_double(uint32_t half) {
    int exponent = half >> 10 & 31;
    uint32_t fraction = half & 1023;
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(fraction + 1024, exponent - 25);
    return half & 0x8000 ? -size : size;
}

/* `value` is one that a half can represent. */
static inline uint16_t float16_from_double(double value) {
    int sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value)) return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    /* Counted in steps of its exponent, a normal value carries a 1 into the exponent's bits. */
    int exponent = value == 0 ? -14 : MAX(ilogb(value), -14);
    return (uint16_t)(sign | (((exponent + 14) << 10) + (int)ldexp(fabs(value), 10 - exponent)));
}
