/* semi_joins.c: an inner join of which one side is not read is a semi join, if repeated rows make
 * no difference or that side is a DISTINCT on the join's keys.
 *
 * This runs after the joins are ordered: a semi join cannot link two other tables as an inner join
 * can, so making one earlier could force a cross product. */
#include "plan/optimize/cost.h"
#include "plan/optimize/passes.h"
#include "plan/optimize/properties.h"
#include <math.h>

static Status make_semi_join(Optimizer *optimizer, PlanNode *node, Side tested, Error *err) {
    if (tested == SIDE_LEFT) join_swap_inputs(node);
    node->join.kind = JOIN_SEMI;
    node->estimated_rows =
        fmin(node->estimated_rows, node->inputs.items[SIDE_LEFT]->estimated_rows);
    return choose_build_side(optimizer, node, NULL, err);
}

static Status try_side(Optimizer *optimizer, PlanNode *node, Side side, bool duplicates_matter,
                       Error *err) {
    if (node->join.kind != JOIN_INNER || node->join.nearest || !is_repeatable_node(node)) return OK;
    bool used, unique = false;
    TRY(join_output_uses(optimizer, node, side, &used, err));
    if (used) return OK;
    PlanNode **input = &node->inputs.items[side];
    if (is_distinct_node(*input)) TRY(has_one_partner(optimizer, node, side, &unique, err));
    if (unique) *input = (*input)->inputs.items[0];
    return unique || !duplicates_matter ? make_semi_join(optimizer, node, side, err) : OK;
}

/* A join that only tests for a partner needs each row of its right side once. */
static Status drop_repeats(Optimizer *optimizer, PlanNode *node, Error *err) {
    if (join_gives_right(node->join.kind) || !is_repeatable_node(node)) return OK;
    PlanNode **right = &node->inputs.items[SIDE_RIGHT], *plain = *right;
    double groups = early_groups(optimizer, plain, &plain->output), plain_ns, grouped_ns;
    if (groups == 0) return OK;
    Side build = node->join.build;
    TRY(choose_build_side(optimizer, node, &plain_ns, err));
    TRY(insert_node(optimizer, right, PLAN_AGGREGATE, err));
    (*right)->aggregate.keys = plain->output;
    (*right)->estimated_rows = groups;
    TRY(choose_build_side(optimizer, node, &grouped_ns, err));
    if (early_grouping_pays(grouped_ns, plain_ns)) return OK;
    *right = plain;
    node->join.build = build;
    return OK;
}

static Status find_under(Optimizer *optimizer, PlanNode *node, bool duplicates_matter, Error *err) {
    if (node->kind == PLAN_JOIN) {
        TRY(try_side(optimizer, node, SIDE_RIGHT, duplicates_matter, err));
        TRY(try_side(optimizer, node, SIDE_LEFT, duplicates_matter, err));
    }
    for (int i = 0; i < node->inputs.count; i++)
        TRY(find_under(optimizer, node->inputs.items[i],
                       input_duplicates_matter(node, i, duplicates_matter), err));
    return node->kind == PLAN_JOIN ? drop_repeats(optimizer, node, err) : OK;
}

Status find_semi_joins(Optimizer *optimizer, PlanNode **slot, Error *err) {
    return find_under(optimizer, *slot, true, err);
}
