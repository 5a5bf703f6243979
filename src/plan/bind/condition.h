/* condition.h: WHERE, ON, HAVING and QUALIFY, as conjuncts that can run at different points. */
#pragma once
#include "plan/bind/binder.h"

typedef struct {
    const Expr *expr;
    Stage subqueries;
} Conjunct;
typedef LIST(Conjunct) Conjuncts;

typedef struct {
    Exprs plain;
    Conjuncts with_subqueries;
    Conjuncts with_row_number;
} Condition;

/* Binds it for the clause that the context's block is at. `ast` may be NULL. */
MUST_CHECK Status bind_condition(Context context, const AstExpr *ast, Condition *out, Error *err);

/* Filters by all but the conjuncts with ROWNUM. The plain ones go first, so that the subqueries see
 * fewer rows, and joined ones rather than a cross product. */
MUST_CHECK Status condition_apply(Binder *binder, const Condition *condition, PlanNode **node,
                                  Error *err);
/* What follows for WHERE: numbers the rows if the block needs that, and filters by the rest. Call
 * it once the whole block is bound. */
MUST_CHECK Status where_apply_row_numbers(Block *block, const Condition *where, PlanNode **node,
                                          Error *err);
