/* names.h: a header row to column names that are not empty, and differ even without case. */
#pragma once
#include "format/csv/excerpt.h"

/* A column without a name is `column3`, by its position; a repeated name becomes `name_2`.
 * `header` is NULL if there is none. */
MUST_CHECK Status csv_name_columns(Arena *arena, Arena *scratch, const CsvExcerpt *excerpt,
                                   const CsvRow *header, int count, const char ***out, Error *err);
