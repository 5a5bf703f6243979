/* rewrites.h: the steps of plan_optimize, one per file. Each takes the root of a tree. */
#pragma once
#include "plan/optimize/tree.h"

/* simplify.c: folds constants, factors ORs, and turns right joins into left ones. */
MUST_CHECK Rewrite simplify_tree;

/* pushdown.c: moves each condition as far down as its meaning allows. */
MUST_CHECK Rewrite push_down_conditions;
/* The same, with more conditions on the rows of the node in `slot`. */
MUST_CHECK Status push_conditions(Optimizer *optimizer, PlanNode **slot, const Exprs *conditions,
                                  Error *err);

/* limits.c: makes a sort under a limit a top-N, and copies limits to where they save work. */
MUST_CHECK Rewrite push_down_limits;

/* join_order.c: estimates every node, and settles the order and build sides of joins. */
MUST_CHECK Rewrite order_joins;

/* branches.c: sets JoinPlan.branches. Needs estimates. */
MUST_CHECK Rewrite split_join_conditions;
