#include "plan/optimize/cost.h"
#include "plan/optimize/rewrites.h"

Status order_joins(Optimizer *optimizer, PlanNode **slot, Error *err) {
    TRY(rewrite_inputs(optimizer, *slot, order_joins, err));
    TRY(estimate_node(optimizer, *slot, err));
    return (*slot)->kind == PLAN_JOIN ? choose_build_side(optimizer, *slot, NULL, err) : OK;
}
