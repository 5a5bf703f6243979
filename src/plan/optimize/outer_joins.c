/* outer_joins.c: gives each join the simplest kind that has the same effect. */
#include "plan/optimize/passes.h"
#include "plan/optimize/properties.h"

/* Conditions above a node that a row must pass to have any effect. */
typedef struct Requirement {
    const Expr *condition;
    const struct Requirement *next;
} Requirement;

static Status padding_is_dropped(Optimizer *optimizer, const PlanNode *input,
                                 const Requirement *required, bool *out, Error *err) {
    *out = false;
    if (!required) return OK;
    optimizer->visible.count = 0;
    TRY(plan_visible_columns(optimizer->plan, input, &optimizer->visible, err));
    for (; required && !*out; required = required->next)
        *out = expr_rejects_nulls(required->condition, &optimizer->visible);
    return OK;
}

static Status strengthen_join(Optimizer *optimizer, PlanNode *node, const Requirement *required,
                              Error *err) {
    JoinPlan *join = &node->join;
    JoinKind written = join->kind;
    bool unique, dropped[2] = {false, false};
    if (join->kind == JOIN_SINGLE) {
        TRY(has_one_partner(optimizer, node, SIDE_RIGHT, &unique, err));
        if (!unique) return OK;
        join->kind = JOIN_LEFT;
    }
    for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
        if (join_pads(join->kind, side))
            TRY(padding_is_dropped(optimizer, node->inputs.items[side], required, &dropped[side],
                                   err));
    if (join->kind == JOIN_FULL && dropped[SIDE_LEFT] != dropped[SIDE_RIGHT]) {
        join->kind = JOIN_LEFT;
        if (dropped[SIDE_RIGHT]) join_swap_inputs(node);
    } else if (dropped[SIDE_RIGHT]) {
        join->kind = JOIN_INNER;
    }
    optimizer->changed |= join->kind != written;
    return OK;
}

static Status strengthen(Optimizer *optimizer, PlanNode *node, const Requirement *required,
                         Error *err);

static Status strengthen_join_inputs(Optimizer *optimizer, PlanNode *node,
                                     const Requirement *required, Error *err) {
    const JoinPlan *join = &node->join;
    bool inner = join->kind == JOIN_INNER && !join->nearest;
    const Requirement *on_left = join->kind == JOIN_FULL ? NULL : required;
    const Requirement *on_right = inner ? required : NULL;
    Requirement left = {join->condition, on_left}, right = {join->condition, on_right};
    if (join->condition && join->kind != JOIN_FULL) {
        if (join->kind == JOIN_INNER || join->kind == JOIN_SEMI) on_left = &left;
        on_right = &right;
    }
    TRY(strengthen(optimizer, node->inputs.items[SIDE_LEFT], on_left, err));
    return strengthen(optimizer, node->inputs.items[SIDE_RIGHT], on_right, err);
}

static Status strengthen(Optimizer *optimizer, PlanNode *node, const Requirement *required,
                         Error *err) {
    if (node->kind == PLAN_JOIN) {
        TRY(strengthen_join(optimizer, node, required, err));
        return strengthen_join_inputs(optimizer, node, required, err);
    }
    Requirement own = {.next = required};
    if (node->kind == PLAN_FILTER) {
        own.condition = node->filter;
        required = &own;
    } else if (node->kind != PLAN_PROJECT) {
        required = NULL;
    }
    for (int i = 0; i < node->inputs.count; i++)
        TRY(strengthen(optimizer, node->inputs.items[i], required, err));
    return OK;
}

Status strengthen_joins(Optimizer *optimizer, PlanNode **slot, Error *err) {
    return strengthen(optimizer, *slot, NULL, err);
}
