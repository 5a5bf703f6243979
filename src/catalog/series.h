/* series.h: generate_series(start, stop [, step]) over integers, numerics and timestamps. */
#pragma once
#include "catalog/catalog.h"

#define SERIES_NAME "generate_series"

/* The source lives in the query's arena. A NULL argument makes it empty. */
MUST_CHECK Status series_open(Query *query, const TableArgument *arguments, int count, Source **out,
                              Error *err);
