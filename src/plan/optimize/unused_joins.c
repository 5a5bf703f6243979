/* unused_joins.c: a left join whose right columns nobody reads can only repeat rows. It goes if it
 * repeats none, or if repeats make no difference. So does a DISTINCT over rows that are unique. */
#include "plan/optimize/passes.h"
#include "plan/optimize/properties.h"

static Status is_unused(Optimizer *optimizer, const PlanNode *node, bool duplicates_matter,
                        bool *out, Error *err) {
    *out = false;
    if (is_distinct_node(node))
        return is_unique_on(optimizer, node->inputs.items[0], &node->aggregate.keys, out, err);
    if (node->kind != PLAN_JOIN || !join_pads(node->join.kind, SIDE_RIGHT) ||
        node->join.kind == JOIN_FULL)
        return OK;
    bool used;
    TRY(join_output_uses(optimizer, node, SIDE_RIGHT, &used, err));
    if (used) return OK;
    /* As in PostgreSQL, a scalar subquery that nobody reads is not run, so it cannot fail. */
    *out = !duplicates_matter || node->join.kind == JOIN_SINGLE;
    return *out ? OK : has_one_partner(optimizer, node, SIDE_RIGHT, out, err);
}

static Status remove_under(Optimizer *optimizer, PlanNode **slot, bool duplicates_matter,
                           Error *err) {
    for (bool unused = true; unused;) {
        TRY(is_unused(optimizer, *slot, duplicates_matter, &unused, err));
        if (unused) *slot = (*slot)->inputs.items[0];
        optimizer->changed |= unused;
    }
    PlanNode *node = *slot;
    for (int i = 0; i < node->inputs.count; i++)
        TRY(remove_under(optimizer, &node->inputs.items[i],
                         input_duplicates_matter(node, i, duplicates_matter), err));
    return OK;
}

Status remove_unused_joins(Optimizer *optimizer, PlanNode **slot, Error *err) {
    return remove_under(optimizer, slot, true, err);
}
