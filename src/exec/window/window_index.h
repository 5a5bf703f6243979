/* window_index.h: rows in memory with an index for each aggregate, from which any thread can
 * compute any function for any batch. */
#pragma once
#include "column/source.h"
#include "exec/window/frame_percentile.h"
#include "exec/window/frame_string.h"
#include "exec/window/frame_tree.h"

/* The operator's output. */
typedef struct {
    const WindowPlan *plan;
    int count;
    const WindowFunction **functions; /* NULL for a column of the input */
    const SourceColumn *described;
} WindowColumns;

/* An aggregate has one of the three. */
typedef struct {
    FrameTree *tree;
    FramePercentile *percentile;
    FrameString *string;
} AggregateIndex;

typedef struct {
    WindowRows rows;
    const WindowColumns *columns;
    AggregateIndex *aggregates; /* by column */
} WindowIndex;

/* About what the index takes for each row. `input` has the functions' arguments. */
size_t window_index_row_size(const WindowColumns *columns, const Schema *input);
/* On the calling thread. The caller has made `rows`. */
MUST_CHECK Status window_index_build(WindowIndex *index, const WindowColumns *columns, Error *err);

/* One thread's place in an index. */
typedef struct {
    const WindowIndex *index;
    Arena *arena;
    WindowBatch batch;
    States *states; /* by column */
} WindowCursor;

MUST_CHECK Status window_cursor_create(Arena *arena, const WindowIndex *index, WindowCursor **out,
                                       Error *err);
/* A function's results for the cursor's batch, in `space`. */
MUST_CHECK Status window_cursor_compute(WindowCursor *cursor, int column, const VectorSpace *space,
                                        Vector *out, Error *err);
