/* chunk_indexer.h: the statistics and the page index of a column chunk, gathered page by page.
 *
 * One thread uses an indexer, for one chunk after another. */
#pragma once
#include "format/parquet/page_index.h"
#include "format/parquet/write/dictionary_builder.h"

/* What waits for the end of the file. */
typedef struct {
    PageLocations pages;
    Bytes column_index; /* absent if some page has values but no bounds */
} ChunkIndex;

typedef struct ChunkIndexer ChunkIndexer;

/* The indexes, and the bytes of the chunks' statistics, live in `arena` too. */
MUST_CHECK Status chunk_indexer_create(Arena *arena, Isa isa, ChunkIndexer **out, Error *err);
/* Both must stay until the chunk is finished. */
MUST_CHECK Status chunk_indexer_start(ChunkIndexer *indexer, const ChunkValues *values,
                                      const BuiltDictionary *dictionary, Error *err);
/* The page holds the chunk's next `value_count` values. */
MUST_CHECK Status chunk_indexer_add_page(ChunkIndexer *indexer, PageLocation location,
                                         size_t value_count, size_t null_count, Error *err);
/* Fills in the bounds and the count of NaNs of `statistics`. */
MUST_CHECK Status chunk_indexer_finish(ChunkIndexer *indexer, ChunkStatistics *statistics,
                                       ChunkIndex *out, Error *err);
