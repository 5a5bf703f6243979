/* interval.h: intervals to and from text. */
#pragma once
#include "column/spelling/cursor.h"
#include "column/type.h"

/* Reads PostgreSQL's `1 year 2.5 days 04:05:06 ago`, the standard's `1-2 3 4:05:06`, or
 * ISO 8601's `P1Y2M3DT4H`. A number alone is seconds. */
ParseResult interval_parse(Cursor text, Interval *out);

/* As `1 year 2 mons -3 days +04:05:06`. Returns the end. */
char *interval_write(char *out, Interval interval);
