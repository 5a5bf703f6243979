/* decorrelate.h: turns dependent joins into ordinary ones.
 *
 * Joins are taken from the top down, so the left input of the one at hand never reads outer
 * columns. Most subqueries only need their correlated conditions lifted into the join (lift.h);
 * the rest are run once for each distinct set of outer values (domain.h). */
#pragma once
#include "plan/plan.h"

/* Rewrites the root and the shared trees, and may add more of those. */
MUST_CHECK Status plan_decorrelate(Query *query, Plan *plan, Error *err);
