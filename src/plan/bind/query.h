/* query.h: a whole query, and the order in which the clauses of a SELECT are bound and run. */
#pragma once
#include "plan/bind/binder.h"

MUST_CHECK Status bind_query(Environment environment, const AstQuery *ast, BoundQuery *out,
                             Error *err);

/* Applies the query's ORDER BY and LIMIT to `bound`, which is its set operation or its VALUES. */
MUST_CHECK Status bind_query_tail(Environment environment, const AstQuery *ast, BoundQuery *bound,
                                  Error *err);

/* Binds the block's items, as columns of the context's stage, and appends them to `out`. */
MUST_CHECK Status bind_outputs(Context context, Outputs *out, Error *err);

/* Gives the first outputs new names. `owner` and `name` say whose they are, for the error. */
MUST_CHECK Status rename_outputs(Outputs *outputs, const AstNames *names, const char *owner,
                                 const char *name, Error *err);

/* Fails if the statement's query has a number of columns that PlanRequest.target forbids. */
MUST_CHECK Status check_target_width(const Binder *binder, int column_count, int position,
                                     Error *err);
