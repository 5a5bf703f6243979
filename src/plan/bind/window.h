/* window.h: calls with OVER, gathered into one node per partition and order. */
#pragma once
#include "plan/bind/binder.h"

bool is_window_name(const char *name);
/* NULL once `index` is past the last. */
const char *window_name(size_t index);

/* Readies the block for calls, and checks its WINDOW clause. */
MUST_CHECK Status windows_start(Block *block, const AstSelect *select, Error *err);
MUST_CHECK Status bind_window_call(const Context *context, const AstExpr *ast, Term *out,
                                   Error *err);
/* Adds the nodes for the calls that were bound. */
MUST_CHECK Status windows_finish(Block *block, PlanNode **node, Error *err);
