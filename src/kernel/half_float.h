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
