/* floating.h: binary floats to and from decimal text, exactly and in every locale. */
#pragma once
#include "column/spelling/cursor.h"

/* A single is held as a double that a float can represent. */
typedef enum { FLOAT_DOUBLE, FLOAT_SINGLE } FloatWidth;

/* The nearest float to a decimal number, or NaN or an infinity by name. A number that would round
 * to an infinity, or to zero without being zero, is out of range. */
ParseResult floating_parse(Cursor text, FloatWidth width, double *out);

/* The double nearest to `digits * 10^exponent`. False in the rare cases that need more care. */
bool floating_from_decimal(uint64_t digits, int64_t exponent, double *out);

/* The shortest spelling that reads back as `value`. Returns the end; touches at most 48 bytes. */
char *floating_write(char *out, double value, FloatWidth width);
