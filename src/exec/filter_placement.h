/* filter_placement.h: how join filters travel down the plan towards the scans.
 *
 * A filter is only ever an offer: the join that made it drops the same rows again. So one that
 * cannot go further is simply left behind. */
#pragma once
#include "exec/join/join_filter.h"

/* Splits off the filters that read only `columns`. `rest` may be NULL. */
MUST_CHECK Status filters_within(Arena *arena, PlacedFilters filters, const ColumnIds *columns,
                                 PlacedFilters *within, PlacedFilters *rest, Error *err);

/* The filters, with the given columns replaced by their expressions, where that is safe and cheap.
 */
MUST_CHECK Status filters_substitute(Arena *arena, PlacedFilters filters,
                                     const Projection *replacements, int replacement_count,
                                     PlacedFilters *out, Error *err);

/* Those of the filters on a join's output that may be applied to one of its inputs, either on that
 * input's own columns or through the join's equalities. */
MUST_CHECK Status filters_through_join(Arena *arena, PlacedFilters filters, const PlanNode *join,
                                       Side side, PlacedFilters *out, Error *err);

/* Whether a scan may evaluate `key` on rows that would never have reached the join. */
bool filter_key_can_move(const Expr *key);

/* Whether one more input row could make the node an error. */
bool plan_node_can_fail(const PlanNode *node);
