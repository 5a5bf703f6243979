/* key_check.h: refuses a plan that groups or sorts by a type that cannot be compared. */
#pragma once
#include "plan/plan.h"

MUST_CHECK Status plan_check_keys(const Plan *plan, Error *err);
