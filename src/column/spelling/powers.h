/* powers.h: the leading 128 bits of the powers of ten that floats need. */
#pragma once
#include "base/base.h"

enum { POWER_MIN = -342, POWER_MAX = 324, POWER_LAST_EXACT = 55 };

typedef struct {
    uint64_t high, low;
} PowerBits;

/* Item `n - POWER_MIN` is floor(10^n * 2^(127 - floor(log2(10^n)))). */
extern const PowerBits powers_of_ten[POWER_MAX - POWER_MIN + 1];

/* floor(log2(10^n)) */
static inline int power_binary_exponent(int n) { return n * 1741647 >> 19; }
