/* column_reader.h: one worker's place in one leaf, and the decoding of its rows.
 *
 * A reader moves by page headers alone. A page's body, and the chunk's dictionary, are read only
 * when a row needs them. Rows are numbered within their row group. Errors name neither file nor
 * column. In a leaf of a nested column, read "entry" for "row": see leaf_cursor.h. */
#pragma once
#include "format/parquet/read/page_stream.h"
#include "format/parquet/read/value_decoder.h"
#include "kernel/utf8_kernels.h"

/* What one worker's column readers share. Nothing in it outlives a call. */
typedef struct {
    const Utf8Kernels *utf8;
    PageLoader loader;
    DecodeScratch scratch;
    uint8_t *nulls;
    uint32_t *codes, *positions;
    void *dense;
} ColumnWorkspace;

typedef struct ColumnReader ColumnReader;

/* The data page that a reader is on. */
typedef struct {
    int64_t first_row, end_row;
    size_t text_bytes; /* per row, roughly; 0 unless the column holds strings */
} PageSpan;

MUST_CHECK Status column_workspace_create(Arena *arena, Isa isa, ColumnWorkspace *out, Error *err);

MUST_CHECK Status column_reader_create(Arena *arena, const ParquetFile *file, int leaf,
                                       const ColumnWorkspace *workspace, ColumnReader **out,
                                       Error *err);
/* Goes to the page that holds `row`. Going forward within a row group keeps the dictionary. */
MUST_CHECK Status column_reader_move(ColumnReader *reader, int group, int64_t row, PageSpan *out,
                                     Error *err);
/* Gives `count` listed `rows`, or all if NULL, of the `span` rows from the one moved to, which must
 * lie in its page. At most once per move; the vector lives until the next. */
MUST_CHECK Status column_reader_read(ColumnReader *reader, uint32_t span, const uint32_t *rows,
                                     uint32_t count, Vector *out, Error *err);
/* As page_map_bounds. */
MUST_CHECK Status column_reader_bounds(ColumnReader *reader, int group, int64_t row, Bounds *out,
                                       int64_t *end_row, Error *err);

/* A leaf of a nested column is read with these two instead, each page from its start. The first
 * gives the levels of `count` entries from the one moved to. The second passes `skipped` of the
 * page's values and gives the next `count`, which live until the next read. */
MUST_CHECK Status column_reader_read_levels(ColumnReader *reader, uint32_t count,
                                            uint32_t *definitions, uint32_t *repetitions,
                                            Error *err);
MUST_CHECK Status column_reader_read_values(ColumnReader *reader, uint32_t skipped, uint32_t count,
                                            Vector *out, Error *err);
