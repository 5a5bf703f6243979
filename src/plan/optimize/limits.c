/* limits.c: tells the nodes under a LIMIT how few rows are needed. */
#include "plan/optimize/passes.h"

/* A copied limit holds its rows in memory, which pays only while they are few. */
enum { MAX_COPIED_LIMIT = 100000 };

/* Whether every left row gives at least one row of the result. */
static bool keeps_left_rows(const PlanNode *node) {
    return node->kind == PLAN_JOIN &&
           (node->join.kind == JOIN_LEFT || node->join.kind == JOIN_MARK ||
            node->join.kind == JOIN_SINGLE);
}

static PlanNode *under_projections(PlanNode *node) {
    while (node->kind == PLAN_PROJECT) node = node->inputs.items[0];
    return node;
}

/* Keeps the first `rows` of the node in `slot`, by `order` if there is one. */
static Status insert_limit(Optimizer *optimizer, PlanNode **slot, const SortKeys *order,
                           uint64_t rows, Error *err) {
    if (order) {
        TRY(insert_node(optimizer, slot, PLAN_SORT, err));
        (*slot)->sort = (SortPlan){*order, NO_LIMIT};
    }
    TRY(insert_node(optimizer, slot, PLAN_LIMIT, err));
    (*slot)->limit = (LimitPlan){.limit = rows};
    return OK;
}

/* The first rows by columns of a join's kept side come from the first rows of that side. */
static Status copy_top_rows(Optimizer *optimizer, const PlanNode *sort, Error *err) {
    PlanNode *join = under_projections(sort->inputs.items[0]);
    /* A copy would need real row numbers, and so all the rows. */
    if (!keeps_left_rows(join) || sorts_by_row_number(sort)) return OK;
    ColumnSet left;
    TRY(visible_set(optimizer, join->inputs.items[SIDE_LEFT], &left, err));
    for (int i = 0; i < sort->sort.keys.count; i++)
        if (!column_set_has(&left, sort->sort.keys.items[i].column)) return OK;
    return insert_limit(optimizer, &join->inputs.items[SIDE_LEFT], &sort->sort.keys,
                        sort->sort.limit, err);
}

static Status pass_limit_on(Optimizer *optimizer, const PlanNode *node, Error *err) {
    LimitPlan limit = node->limit;
    if (limit.limit >= NO_LIMIT - limit.offset) return OK;
    uint64_t rows = limit.offset + limit.limit;
    bool copies = optimizer->settings->rewrites && rows <= MAX_COPIED_LIMIT;
    PlanNode *below = under_projections(node->inputs.items[0]);
    if (below->kind == PLAN_LOCK) below->lock.limit = MIN(below->lock.limit, rows);
    if (below->kind == PLAN_SORT) {
        below->sort.limit = MIN(below->sort.limit, rows);
        return copies ? copy_top_rows(optimizer, below, err) : OK;
    }
    if (!copies) return OK;
    /* With an offset and no order the user is paging, and pages must come from one plan. */
    if (keeps_left_rows(below) && limit.offset == 0)
        return insert_limit(optimizer, &below->inputs.items[SIDE_LEFT], NULL, rows, err);
    if (below->kind != PLAN_SET || below->set.kind != SET_UNION_ALL) return OK;
    /* A union stops by itself once the limit is met, but a sort in it must be told. */
    for (int i = 0; i < below->inputs.count; i++)
        if (under_projections(below->inputs.items[i])->kind == PLAN_SORT)
            TRY(insert_limit(optimizer, &below->inputs.items[i], NULL, rows, err));
    return OK;
}

Status push_down_limits(Optimizer *optimizer, PlanNode **slot, Error *err) {
    if ((*slot)->kind == PLAN_LIMIT) TRY(pass_limit_on(optimizer, *slot, err));
    return rewrite_inputs(optimizer, *slot, push_down_limits, err);
}
