/* statistics.h: what a file's footer tells of the values in a column.
 *
 * Statistics that some writer is known to get wrong, or that follow another order than SQL's, are
 * left unused. */
#pragma once
#include "column/schema.h"
#include "format/parquet/read/page_stream.h"

/* Text in the result points into the footer. */
Bounds statistics_bounds(const ParquetFile *file, int group, int field);

/* For the whole file. May read the header of one page through `stream`. */
ColumnFacts statistics_facts(const ParquetFile *file, int field, PageStream *stream);
