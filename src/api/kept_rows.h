/* kept_rows.h: rows that are all worked out before the first is given, as those of RETURNING are.
 *
 * A single batch, which is the usual case, is merely copied. More go to a table that can spill. */
#pragma once
#include "column/source.h"

typedef struct KeptRows KeptRows;

/* They live in the query's arena, as the schema must. */
MUST_CHECK Status kept_rows_create(Query *query, const Schema *schema, KeptRows **out, Error *err);
MUST_CHECK Status kept_rows_add(KeptRows *rows, const Batch *batch, Error *err);

/* After the last is added, take them in one of these two ways. */
MUST_CHECK Status kept_rows_source(KeptRows *rows, Source **out, Error *err);
/* NULL after the last. The batch lives until the next call. */
MUST_CHECK Status kept_rows_next(KeptRows *rows, const Batch **out, Error *err);
