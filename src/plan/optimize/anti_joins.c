/* anti_joins.c: `LEFT JOIN r ... WHERE r.x IS NULL` asks for the rows with no partner, if `r.x`
 * cannot be NULL in a partner. */
#include "plan/optimize/passes.h"
#include "plan/optimize/properties.h"

static bool asks_for_padding(const PlanNode *join, const Expr *condition) {
    if (condition->kind != EXPR_IS_NULL || condition->args[0]->kind != EXPR_COLUMN) return false;
    const PlanNode *right = join->inputs.items[SIDE_RIGHT];
    ColumnId id = condition->args[0]->column;
    if (column_ids_find(&right->output, id) < 0) return false;
    return is_never_null(right, id) ||
           (join->join.condition &&
            expr_rejects_nulls(join->join.condition, &(ColumnIds){&id, 1, 1}));
}

/* The right's columns that are read above become NULL constants, so the right gets new ones. */
static Status make_anti_join(Optimizer *optimizer, PlanNode **slot, Error *err) {
    Plan *plan = optimizer->plan;
    PlanNode *join = *slot;
    ColumnIds padded = join->inputs.items[SIDE_RIGHT]->output;
    ColumnMap map;
    TRY(renew_columns(optimizer, &join->inputs.items[SIDE_RIGHT], &padded, &map, err));
    TRY(column_map_apply(plan, &map, &join->join.condition, err));
    join->join.kind = JOIN_ANTI;
    for (int i = 0; i < padded.count; i++) {
        const Expr *null;
        TRY(expr_constant(plan->arena, value_null(column_type(optimizer, padded.items[i])), &null,
                          err));
        TRY(plan_stack_projection(plan, padded.items[i], null, slot, err));
    }
    optimizer->changed = true;
    return OK;
}

Status find_anti_joins(Optimizer *optimizer, PlanNode **slot, Error *err) {
    PlanNode *node = *slot;
    TRY(rewrite_inputs(optimizer, node, find_anti_joins, err));
    if (node->kind != PLAN_FILTER) return OK;
    const PlanNode *join = node->inputs.items[0];
    if (join->kind != PLAN_JOIN || join->join.kind != JOIN_LEFT || join->join.nearest) return OK;
    Exprs conditions;
    TRY(conjuncts_of(optimizer, node->filter, &conditions, err));
    /* The filter stays, and folds away when it is next pushed down. */
    for (int i = 0; i < conditions.count; i++)
        if (asks_for_padding(join, conditions.items[i]))
            return make_anti_join(optimizer, &node->inputs.items[0], err);
    return OK;
}
