/* numeric.h: exact decimals, held as scaled integers. */
#pragma once
#include "column/type.h"

/* 10 to the power of 0 to NUMERIC_MAX_DIGITS. */
Int128 numeric_power(int exponent);

/* Whether `held` has at most `precision` digits. */
bool numeric_fits(Int128 held, int precision);

/* `dividend * 10^shift / divisor`, rounded half away from zero, with no overflow on the way.
 * False if the result passes 38 digits. `shift` is 0 to 76; `divisor` is not 0. */
bool numeric_divide(Int128 dividend, int shift, Int128 divisor, Int128 *out);

/* The double nearest to `held / 10^scale`. */
double numeric_to_double(Int128 held, int scale);

/* `a * b / 10^drop`, rounded likewise. False if the result passes 38 digits. `drop` is 0 to 38. */
bool numeric_multiply(Int128 a, Int128 b, int drop, Int128 *out);

/* The digits of `held`; 1 for 0. */
int numeric_digits(Int128 held);

static inline UInt128 numeric_magnitude(Int128 held) {
    return held < 0 ? -(UInt128)held : (UInt128)held;
}
