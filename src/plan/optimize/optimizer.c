/* optimizer.c: the order of the rewrites. */
#include "plan/optimize/estimate.h"
#include "plan/optimize/rewrites.h"

/* A join's build side comes first, as it runs first. */
static void number_nodes(Plan *plan, PlanNode *node) {
    node->id = plan->node_count++;
    bool reversed = node->kind == PLAN_JOIN && node->join.build == SIDE_RIGHT;
    for (int i = 0; i < node->inputs.count; i++)
        number_nodes(plan, node->inputs.items[reversed ? 1 - i : i]);
}

static void publish_estimates(const Optimizer *optimizer) {
    for (ColumnId id = 0; id < optimizer->estimates.count; id++) {
        const ColumnEstimate *estimate = column_estimate(optimizer, id);
        ColumnFacts *facts = &optimizer->plan->columns.items[id].facts;
        if (estimate->measured) facts->distinct = estimate->distinct;
        if (estimate->text_bytes > 0) facts->text_bytes = estimate->text_bytes;
    }
}

static Status optimize(Optimizer *optimizer, Error *err) {
    Plan *plan = optimizer->plan;
    TRY(plan_prune(plan, err));
    TRY(rewrite_trees(optimizer, simplify_tree, err));
    TRY(rewrite_trees(optimizer, push_down_conditions, err));
    TRY(rewrite_trees(optimizer, push_down_limits, err));
    TRY(plan_prune(plan, err));
    TRY(estimate_scans(optimizer, err));
    TRY(rewrite_trees(optimizer, order_joins, err));
    TRY(rewrite_trees(optimizer, split_join_conditions, err));
    TRY(plan_prune(plan, err));

    publish_estimates(optimizer);
    plan->node_count = 0;
    number_nodes(plan, plan->root);
    for (int i = 0; i < plan->shared.count; i++) number_nodes(plan, plan->shared.items[i]);
    return OK;
}

Status plan_optimize(Query *query, Plan *plan, const OptimizerSettings *settings, Error *err) {
    Optimizer optimizer = {.query = query, .plan = plan, .settings = settings};
    TRY(arena_create_child(plan->arena, &optimizer.scratch, err));
    Status status = optimize(&optimizer, err);
    arena_destroy(optimizer.scratch);
    return status;
}
