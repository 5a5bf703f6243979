#include "plan/key_check.h"

#include "column/nested_type.h"

static Status check_columns(const Plan *plan, const ColumnIds *ids, Error *err) {
    for (int i = 0; i < ids->count; i++)
        TRY(type_check_comparable(plan->columns.items[ids->items[i]].type, err));
    return OK;
}

static Status check_order(const Plan *plan, const SortKeys *keys, Error *err) {
    for (int i = 0; i < keys->count; i++)
        TRY(type_check_comparable(plan->columns.items[keys->items[i].column].type, err));
    return OK;
}

static Status check_call(const Plan *plan, const Aggregate *call, Error *err) {
    if (call->distinct) TRY(check_columns(plan, &call->args, err));
    return check_order(plan, &call->order, err);
}

static Status check_node(const Plan *plan, const PlanNode *node, Error *err) {
    for (int i = 0; i < node->inputs.count; i++) TRY(check_node(plan, node->inputs.items[i], err));
    switch (node->kind) {
    case PLAN_AGGREGATE:
        for (int i = 0; i < node->aggregate.aggregates.count; i++)
            TRY(check_call(plan, &node->aggregate.aggregates.items[i], err));
        return check_columns(plan, &node->aggregate.keys, err);
    case PLAN_WINDOW:
        for (int i = 0; i < node->window.functions.count; i++)
            TRY(check_call(plan, &node->window.functions.items[i].call, err));
        TRY(check_columns(plan, &node->window.partition, err));
        return check_order(plan, &node->window.order, err);
    case PLAN_SORT: return check_order(plan, &node->sort.keys, err);
    case PLAN_SET:
        return node->set.kind == SET_UNION_ALL ? OK : check_columns(plan, &node->set.columns, err);
    case PLAN_RECURSION:
        return node->set.distinct ? check_columns(plan, &node->set.columns, err) : OK;
    default: return OK;
    }
}

Status plan_check_keys(const Plan *plan, Error *err) {
    for (int i = 0; i < plan->shared.count; i++) TRY(check_node(plan, plan->shared.items[i], err));
    return check_node(plan, plan->root, err);
}
