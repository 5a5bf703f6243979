/* lock.h: the operator behind FOR UPDATE, UPDATE and DELETE.
 *
 * It pulls its input's rows on the calling thread, so no pool thread ever waits for a lock, and it
 * locks only as many as are still wanted. Each is then read again: one that has been deleted, or no
 * longer meets the conditions, is dropped, and one that has changed is given as it now is. */
#pragma once
#include "exec/opener.h"

/* `node` is a PLAN_LOCK, or a PLAN_LIMIT directly over one. */
MUST_CHECK Status open_lock(Opener *opener, Arena *arena, const PlanNode *node, Stream *out,
                            Error *err);

/* The lock node whose rows become the plan's result as they come; or NULL. */
const PlanNode *find_pulled_lock(const Plan *plan);
