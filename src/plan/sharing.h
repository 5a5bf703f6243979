/* sharing.h: rows that several parts of a plan read.
 *
 * While a plan is made, anything that might be read twice is shared. Once it is whole, what turned
 * out to have one reader goes back into the tree, where filters and join order can reach it. */
#pragma once
#include "plan/plan.h"

/* A scan that gives the producer's `columns`, which do not repeat, as new columns. */
MUST_CHECK Status plan_add_shared_scan(Plan *plan, PlanNode *producer, const char *name,
                                       const ColumnIds *columns, PlanNode **out, Error *err);

/* Whether its rows are always the same: it reads no outer column and no outer round. */
MUST_CHECK Status plan_can_share(Plan *plan, const PlanNode *tree, bool *out, Error *err);
/* Moves `*node` into a producer, and leaves a scan that gives the same columns. */
MUST_CHECK Status plan_share(Plan *plan, const char *name, PlanNode **node, Error *err);

/* Inlines the producers that have one reader and drops those with none. The rest are listed in
 * Plan.shared, each after those that it reads. Fails if the plan is too deep to walk. */
MUST_CHECK Status plan_settle_sharing(Plan *plan, Error *err);

/* Fails if the tree is too deep for the stages that walk it by recursion. */
MUST_CHECK Status plan_check_depth(const PlanNode *tree, Error *err);
