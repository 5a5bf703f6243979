/* shredder.h: takes a column of a row group apart into its leaves. One thread uses a shredder. */
#pragma once
#include "format/parquet/write/leaf_rows.h"
#include "format/parquet/write/pending_rows.h"

typedef struct Shredder Shredder;

MUST_CHECK Status shredder_create(Arena *arena, const Footer *footer, Shredder **out, Error *err);
/* Gives an item for each leaf of the column, good until the next call. It scrambles the column. */
MUST_CHECK Status shredder_run(Shredder *shredder, PendingRows *rows, int column,
                               const LeafRows **out, Error *err);
