/* rows.h: the first rows of a statement, as the page shows them. */
#pragma once
#include "web/server.h"

/* Runs the statement to its end, and sets in `reply`:
 *
 *     columns   [{name, type, numeric}]
 *     rows      the first `limit`, as lists of text or null; long text is cut
 *     count     of all rows
 *     tag       as in "INSERT 0 3"
 *     lines     whether the rows are the lines of a plan, which are all given, and whole
 *
 * Values of CSV files are spelled as in the file, though `type` is the one that they prefer. */
tenon_status rows_collect(tenon_statement *statement, size_t limit, json_t *reply,
                          tenon_error *error);
