/* plan_cache.h: a prepared statement's last plan, for executions that would make the same one.
 *
 * Planning takes as long as running a statement that touches a few rows. A plan is kept from the
 * second execution with the same values on, if it reads only tables of the row store, and neither
 * the clock nor a sequence. It is used while the settings, the definitions and what it assumes of
 * the tables' rows stay the same, and is made anew now and then for fresh estimates. */
#pragma once
#include "api/run.h"

/* Plans the statement's own query by the run's request, or gives the kept plan, with its tables
 * locked and pointed at the run's snapshot. It is the run's until that ends. */
MUST_CHECK Status plan_cache_get(Run *run, const AstQuery *ast, const Plan **out, Error *err);
