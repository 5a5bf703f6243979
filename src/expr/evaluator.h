/* evaluator.h: runs expressions over batches.
 *
 * An evaluator belongs to one worker. It computes a part that its expressions share once, and works
 * on a dictionary's entries instead of the rows where that is less work. A NULL row, or one that
 * CASE, COALESCE, AND or OR has already decided, never raises an error. */
#pragma once
#include "base/query.h"
#include "column/vector.h"
#include "expr/expr.h"

typedef struct Evaluator Evaluator;

/* `input` describes the batches to come and has every column that `exprs` read. Of a batch, only
 * those columns are touched. The evaluator lives in `arena`. */
MUST_CHECK Status evaluator_create(Query *query, Arena *arena, const Schema *input,
                                   const Expr *const *exprs, int expr_count, Evaluator **out,
                                   Error *err);

/* Gives one vector per expression in `out`. They may be views of `batch`, and live until the next
 * call or until the batch ends. */
MUST_CHECK Status evaluator_run(Evaluator *evaluator, const Batch *batch, Vector *out, Error *err);

/* For an evaluator of one condition: lists the rows where it is true, ascending, in `rows`, which
 * is a batch_array. */
MUST_CHECK Status evaluator_select(Evaluator *evaluator, const Batch *batch, uint32_t *rows,
                                   uint32_t *count, Error *err);

/* The memory that the last batch's computed texts took; SIZE_MAX if these expressions make none. */
size_t evaluator_text_bytes(const Evaluator *evaluator);

/* The value of an expression that reads no column. Its text lives in `arena`. */
MUST_CHECK Status evaluate_constant(Query *query, Arena *arena, const Expr *expr, Value *out,
                                    Error *err);
