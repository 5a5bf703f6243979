/* stitcher.h: reads rows of a flat column that lie in several pages, by copying them together. */
#pragma once
#include "format/parquet/read/column_reader.h"

/* Start with the first three. */
typedef struct {
    ColumnReader *reader;
    Type type;
    Arena *parent;
    Arena *text; /* this and the rest are made on first use */
    VectorSpace space;
    uint32_t *rows;
} Stitcher;

/* Gives `count` listed `rows` from `first_row` on, or the first `count` if `rows` is NULL. The
 * vector lives until the next call. */
MUST_CHECK Status stitcher_read(Stitcher *stitcher, int group, int64_t first_row,
                                const uint32_t *rows, uint32_t count, Vector *out, Error *err);
