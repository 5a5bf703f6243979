/* chunk_writer.h: encodes one column of a row group as pages, in the encoding that is smallest.
 *
 * One thread uses a writer. */
#pragma once
#include "format/parquet/metadata.h"
#include "format/parquet/write/pending_rows.h"

typedef struct ChunkWriter ChunkWriter;

/* The bytes of statistics go to `arena` too. */
MUST_CHECK Status chunk_writer_create(const Query *query, Arena *arena, int column_count,
                                      Codec codec, ChunkWriter **out, Error *err);

/* Appends the chunk to `out`, and scrambles the column's values. The chunk's offsets count from the
 * start of `out`. */
MUST_CHECK Status chunk_writer_append(ChunkWriter *writer, PendingRows *rows, int column,
                                      Chunk *chunk, Buffer *out, Error *err);
