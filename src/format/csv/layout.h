/* layout.h: works out, from its first rows, how a CSV file is written. */
#pragma once
#include "format/csv/csv.h"
#include "format/csv/dialect.h"

/* Whatever the options leave open is decided here. The names, one for each of the dialect's
 * columns, live in `arena`. */
MUST_CHECK Status csv_find_layout(Query *query, Arena *arena, Arena *scratch, const InputFile *file,
                                  const CsvOptions *options, CsvDialect *dialect,
                                  const char ***names, Error *err);
