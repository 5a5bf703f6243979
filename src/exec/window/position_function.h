/* position_function.h: the window functions that follow from where a row stands: the rankings, and
 * those that give another row's value. */
#pragma once
#include "exec/window/window_rows.h"

/* The function's results for the batch, in `space`. It is any but WINDOW_AGGREGATE. */
MUST_CHECK Status position_function_compute(const WindowFunction *function, WindowBatch *batch,
                                            const VectorSpace *space, Vector *out, Error *err);

ColumnFacts position_function_facts(const WindowFunction *function, uint64_t row_count);
