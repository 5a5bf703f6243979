/* join_order.c: takes each run of joins apart, and puts it together in the order found best. */
#include "plan/optimize/join_search.h"
#include "plan/optimize/passes.h"
#include <math.h>

/* The class's key on the side of `tree`. The driver's own column needs no room in a table, and a
 * join filter on it gets to the biggest scan. */
static const Expr *key_of(const KeyClass *class, const JoinTree *tree) {
    const KeyMember *member = key_class_member(class, tree->driver);
    if (member) return member->expr;
    for (member = class->members.items; !(tree->set & relation_bit(member->relation));) member++;
    return member->expr;
}

static Status conditions_between(Optimizer *optimizer, const JoinGraph *graph, const JoinTree *tree,
                                 Exprs *out, Error *err) {
    const JoinTree *left = tree->inputs[SIDE_LEFT], *right = tree->inputs[SIDE_RIGHT];
    *out = (Exprs){0};
    for (int i = 0; i < graph->classes.count; i++) {
        const KeyClass *class = &graph->classes.items[i];
        if (!(class->relations & left->set) || !(class->relations & right->set)) continue;
        const Expr *equal;
        TRY(expr_compare(optimizer->plan->arena, COMPARE_EQ, key_of(class, left),
                         key_of(class, right), &equal, err));
        TRY(LIST_PUSH(optimizer->scratch, *out, equal, err));
    }
    for (int i = 0; i < graph->predicates.count; i++)
        if (join_applies(graph, &graph->predicates.items[i], left, right))
            TRY(LIST_PUSH(optimizer->scratch, *out, graph->predicates.items[i].expr, err));
    return OK;
}

static Status make_nodes(Optimizer *optimizer, const JoinGraph *graph, const JoinTree *tree,
                         PlanNode **out, Error *err) {
    if (!tree->inputs[0]) {
        *out = graph->relations.items[tree->driver].node;
        return OK;
    }
    PlanNode *right;
    Exprs conditions;
    TRY(make_nodes(optimizer, graph, tree->inputs[SIDE_LEFT], out, err));
    TRY(make_nodes(optimizer, graph, tree->inputs[SIDE_RIGHT], &right, err));
    TRY(conditions_between(optimizer, graph, tree, &conditions, err));
    const Relation *attached = join_tree_attached(graph, tree->inputs[SIDE_RIGHT]);
    if (attached) {
        PlanNode *node = attached->attached_by;
        node->inputs.items[SIDE_LEFT] = *out;
        node->estimated_rows = clamp_rows((*out)->estimated_rows * exp(attached->log_factor));
        node->join.build = tree->build;
        *out = node;
        TRY(insert_filter(optimizer, out, &conditions, err));
    } else {
        const Expr *condition;
        TRY(plan_conjunction(optimizer->plan, &conditions, &condition, err));
        TRY(plan_stack_join(optimizer->plan, JOIN_INNER, out, right, condition, err));
        JoinPlan *join = &(*out)->join;
        join->build = may_build(optimizer, join, SIDE_RIGHT) ? SIDE_RIGHT : SIDE_LEFT;
    }
    (*out)->estimated_rows = tree->stream.rows;
    return OK;
}

static Status reorder(Optimizer *optimizer, PlanNode **slot, Error *err) {
    ColumnIds output = (*slot)->output;
    JoinGraph graph;
    const JoinTree *tree;
    TRY(join_graph_create(optimizer, *slot, order_joins, &graph, err));
    TRY(join_search(optimizer, &graph, &tree, err));
    TRY(make_nodes(optimizer, &graph, tree, slot, err));
    for (int i = 0; i < graph.projections.count; i++) {
        graph.projections.items[i]->inputs.items[0] = *slot;
        *slot = graph.projections.items[i];
        TRY(estimate_node(optimizer, *slot, err));
    }
    (*slot)->output = output;
    return OK;
}

Status order_joins(Optimizer *optimizer, PlanNode **slot, Error *err) {
    if (optimizer->settings->rewrites && join_graph_starts_at(*slot))
        return reorder(optimizer, slot, err);
    TRY(rewrite_inputs(optimizer, *slot, order_joins, err));
    TRY(estimate_node(optimizer, *slot, err));
    return (*slot)->kind == PLAN_JOIN ? choose_build_side(optimizer, *slot, NULL, err) : OK;
}
