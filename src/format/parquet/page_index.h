/* page_index.h: where a column chunk's data pages lie, and the statistics of each.
 *
 * The format calls these the offset index and the column index. A listed page starts with a row. */
#pragma once
#include "format/parquet/metadata.h"

typedef struct {
    int64_t offset;    /* of its header */
    int64_t first_row; /* within the row group */
    int32_t bytes;     /* header included */
} PageLocation;
typedef LIST(PageLocation) PageLocations;

/* Checks that the pages' offsets ascend, and that their rows do from 0 to `row_count`. */
MUST_CHECK Status offset_index_parse(Arena *arena, Bytes bytes, int64_t row_count,
                                     PageLocations *out, Error *err);
/* Fills in an item per page. The bounds point into `bytes`; a page of NULLs has none. */
MUST_CHECK Status column_index_parse(Bytes bytes, int page_count, ChunkStatistics *out, Error *err);

/* Both append. */
MUST_CHECK Status offset_index_write(const PageLocations *pages, Buffer *out, Error *err);
/* Each page has bounds, or only NULLs. */
MUST_CHECK Status column_index_write(const ChunkStatistics *pages, int page_count, Buffer *out,
                                     Error *err);
