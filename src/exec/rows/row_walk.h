/* row_walk.h: reads one partition of several row buffers, from disk and from memory. */
#pragma once
#include "exec/rows/row_buffer.h"

/* The caller sets the first five fields, and zeroes the rest. */
typedef struct {
    const RowLayout *layout;
    RowBuffer *const *buffers; /* any may be NULL */
    int buffer_count;
    uint32_t partition;
    Buffer *loaded; /* takes one extent at a time */

    int next_buffer;
    const RowExtent *extent;
    const RowPage *page;
    char *next_row;
    uint32_t rows_left;
} RowWalk;

/* Lists up to BATCH_ROWS rows, or none at the end. Those from disk last until the next call. */
MUST_CHECK Status row_walk_next(RowWalk *walk, char **rows, uint32_t *count, Error *err);
