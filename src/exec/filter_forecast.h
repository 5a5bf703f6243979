/* filter_forecast.h: where a plan's join filters will be applied, told without running it.
 *
 * A run may make fewer: none for a join that swaps its sides or finds its build side empty. */
#pragma once
#include "exec/join/join_filter.h"

/* Gives, by PlanNode.id, the filters that are applied to that node's rows. They live in `arena`.
 * Of each `filter`, only the join's id may be read. */
MUST_CHECK Status forecast_filters(Arena *arena, const Plan *plan, PlacedFilters **out, Error *err);
