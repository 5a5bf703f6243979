/* display.h: text for a terminal.
 *
 * Data may hold anything, so what could move the cursor, start an escape sequence or reverse the
 * line is shown by its code, as in `\n` and `\x1b`. Widths are in terminal cells. */
#pragma once
#include <stdio.h>

enum { ANY_WIDTH = 1 << 30 };

/* Stops counting once past `limit`. */
int display_width(const char *text, size_t length, int limit);
/* Text wider than `limit` is cut and ends with an ellipsis. Returns the width printed. */
int display_print(FILE *out, const char *text, size_t length, int limit);

/* The width of the terminal at `descriptor`, or ANY_WIDTH if it is none. */
int display_columns(int descriptor);
