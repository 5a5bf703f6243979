#include "plan/decorrelate/decorrelate.h"

#include "plan/decorrelate/domain.h"
#include "plan/decorrelate/lift.h"
#include "plan/sharing.h"
#include "plan/tree.h"

static bool has_at_most_one_row(const PlanNode *node) {
    switch (node->kind) {
    case PLAN_VALUES: return node->values.row_count <= 1;
    case PLAN_AGGREGATE:
        return node->aggregate.keys.count == 0 || has_at_most_one_row(node->inputs.items[0]);
    case PLAN_LIMIT: return node->limit.limit <= 1 || has_at_most_one_row(node->inputs.items[0]);
    case PLAN_FILTER:
    case PLAN_PROJECT:
    case PLAN_WINDOW:
    case PLAN_SORT: return has_at_most_one_row(node->inputs.items[0]);
    default: return false;
    }
}

/* EXISTS asks only whether there is a row. Neither order nor a limit changes that. */
static void simplify_exists(PlanNode **subquery) {
    for (;;) {
        const PlanNode *node = *subquery;
        bool keeps_first =
            node->kind == PLAN_LIMIT && node->limit.offset == 0 && node->limit.limit > 0;
        if (!keeps_first && node->kind != PLAN_SORT && node->kind != PLAN_PROJECT) return;
        *subquery = node->inputs.items[0];
    }
}

/* Other nodes may point at `node`, so it is replaced in place. */
static Status remove_dependency(Plan *plan, PlanNode *node, Error *err) {
    JoinPlan *join = &node->join;
    PlanNode **right = &node->inputs.items[SIDE_RIGHT];
    join->dependent = false;
    if (join->kind == JOIN_MARK && !join->test) simplify_exists(right);
    if (join->kind == JOIN_SINGLE && has_at_most_one_row(*right)) join->kind = JOIN_LEFT;

    ColumnIds outer;
    TRY(plan_free_columns(plan, *right, &outer, err));
    if (outer.count == 0) return OK;
    PlanNode *lifted;
    TRY(lift_correlation(plan, node, &outer, &lifted, err));
    if (!lifted) return join_with_domain(plan, node, &outer, err);
    *node = *lifted;
    return OK;
}

static Status decorrelate_tree(Query *query, Plan *plan, PlanNode *node, Error *err) {
    while (node->kind == PLAN_JOIN && node->join.dependent) {
        TRY(query_check_running(query, err));
        TRY(remove_dependency(plan, node, err));
    }
    for (int i = 0; i < node->inputs.count; i++)
        TRY(decorrelate_tree(query, plan, node->inputs.items[i], err));
    return OK;
}

Status plan_decorrelate(Query *query, Plan *plan, Error *err) {
    TRY(plan_check_depth(plan->root, err));
    TRY(decorrelate_tree(query, plan, plan->root, err));
    for (int i = 0; i < plan->shared.count; i++)
        TRY(decorrelate_tree(query, plan, plan->shared.items[i], err));
    return OK;
}
