/* batch.h: pieces for the batch forms of functions on integers, numerics, dates and timestamps.
 *
 * They work on 64-bit arrays of all the batch's rows, in the call's scratch. A piece that cannot
 * do its work gives NULL, and passes NULL on, so that a chain of them needs no checks. */
#pragma once
#include "expr/function.h"

/* The integers that an argument holds, if they fit. */
const int64_t *batch_arg(Call *call, int arg);
/* `values * factor + offset`, if that cannot overflow. */
const int64_t *batch_affine(Call *call, const int64_t *values, Int128 factor, Int128 offset);
/* `values / divisor`, for a positive divisor. */
const int64_t *batch_divide(Call *call, const int64_t *values, Int128 divisor, Rounding rounding);
/* `a - b`, where that is known not to overflow. */
const int64_t *batch_subtract(Call *call, const int64_t *a, const int64_t *b);
const int64_t *batch_abs(Call *call, const int64_t *values);
/* A field of the dates that are these days since 1970. */
const int64_t *batch_date_field(Call *call, const int64_t *days, DateField field);
/* Makes them the result, if they are within its limits. */
bool batch_give(Call *call, const int64_t *values);
