/* pending_rows.h: consecutive rows, held column by column until they make a row group.
 *
 * One thread uses them at a time. */
#pragma once
#include "base/buffer.h"
#include "column/schema.h"
#include "column/vector.h"

/* Where rows stand in the file's order. */
typedef struct {
    size_t morsel;
    uint64_t row; /* within the morsel */
} RowPlace;

typedef struct {
    Buffer *values; /* one for every row, with no dictionary */
    Buffer *nulls;  /* a flag for every row, or empty if none is NULL */
} PendingColumn;

typedef struct PendingRows {
    const Schema *schema;
    PendingColumn *columns;
    Arena *text; /* the bytes of long strings */
    size_t row_count, bytes;
    RowPlace place;                /* of the first row; the user's to set */
    struct PendingRows *next_free; /* the user's too */
} PendingRows;

/* They live in a child of `parent`, so any thread may call this. */
MUST_CHECK Status pending_rows_create(Arena *parent, const Schema *schema, PendingRows **out,
                                      Error *err);
/* Copies `count` rows of `columns`, from `first` on. */
MUST_CHECK Status pending_rows_append(PendingRows *rows, const Vector *columns, size_t first,
                                      size_t count, Error *err);
MUST_CHECK Status pending_rows_append_all(PendingRows *rows, const PendingRows *more, Error *err);
/* Keeps the memory for the next rows. */
void pending_rows_clear(PendingRows *rows);
