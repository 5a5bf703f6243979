#include "plan/sharing.h"

#include "plan/copy.h"
#include "plan/tables.h"
#include "plan/tree.h"

enum { PLAN_MAX_DEPTH = 4000 };

static Status fail_too_deep(Error *err) {
    return FAIL(err, STATE_TOO_COMPLEX, "the query is too complex: its plan is over %d steps deep",
                PLAN_MAX_DEPTH);
}

static bool is_deeper(const PlanNode *node, int depth) {
    for (int i = 0; depth > 0 && i < node->inputs.count; i++)
        if (is_deeper(node->inputs.items[i], depth - 1)) return true;
    return depth == 0;
}

Status plan_check_depth(const PlanNode *tree, Error *err) {
    return is_deeper(tree, PLAN_MAX_DEPTH) ? fail_too_deep(err) : OK;
}

Status plan_add_shared_scan(Plan *plan, PlanNode *producer, const char *name,
                            const ColumnIds *columns, PlanNode **out, Error *err) {
    TRY(plan_add_node(plan, PLAN_SHARED_SCAN, NULL, NULL, out, err));
    SharedScanPlan *scan = &(*out)->shared;
    *scan = (SharedScanPlan){.producer = producer, .name = name};
    for (int i = 0; i < columns->count; i++) {
        ColumnId id;
        TRY(plan_add_twin(plan, columns->items[i], &id, err));
        TRY(LIST_PUSH(plan->arena, scan->columns, id, err));
        TRY(LIST_PUSH(plan->arena, scan->producer_columns, columns->items[i], err));
    }
    return OK;
}

Status plan_share(Plan *plan, const char *name, PlanNode **node, Error *err) {
    if ((*node)->kind == PLAN_SHARED_SCAN) return OK;
    ColumnMap map = {0};
    SharedScanPlan scan = {.name = name};
    TRY(plan_visible_columns(plan, *node, &scan.columns, err));
    TRY(plan_copy(plan, *node, &map, &scan.producer, err));
    /* A scan of a recursion itself would read its previous round. */
    if (scan.producer->kind == PLAN_RECURSION)
        TRY(plan_stack(plan, PLAN_PROJECT, &scan.producer, err));
    TRY(LIST_PUSH(plan->arena, plan->shared, scan.producer, err));
    TRY(column_map_list(plan->arena, &map, &scan.columns, &scan.producer_columns, err));
    TRY(plan_add_node(plan, PLAN_SHARED_SCAN, NULL, NULL, node, err));
    (*node)->shared = scan;
    return OK;
}

typedef struct Enclosing {
    const PlanNode *node;
    const struct Enclosing *next;
} Enclosing;

/* Whether the tree reads the previous round of a recursion that is outside it. */
static bool reads_outer_round(const PlanNode *node, const Enclosing *recursions) {
    if (node->kind == PLAN_SHARED_SCAN) {
        for (const Enclosing *at = recursions; at; at = at->next)
            if (at->node == node->shared.producer) return false;
        return node->shared.producer->kind == PLAN_RECURSION;
    }
    Enclosing inner = {node, recursions};
    for (int i = 0; i < node->inputs.count; i++)
        if (reads_outer_round(node->inputs.items[i],
                              node->kind == PLAN_RECURSION ? &inner : recursions))
            return true;
    return false;
}

Status plan_can_share(Plan *plan, const PlanNode *tree, bool *out, Error *err) {
    ColumnIds outer;
    TRY(plan_free_columns(plan, tree, &outer, err));
    *out = !outer.count && !reads_outer_round(tree, NULL);
    return OK;
}

/* Until the optimizer numbers the nodes, a producer's `id` is free to count its readers. */
enum { LISTED = -1 };

static PlanNode *producer_of(const PlanNode *node) {
    bool shared = node->kind == PLAN_SHARED_SCAN && node->shared.producer->kind != PLAN_RECURSION;
    return shared ? node->shared.producer : NULL;
}

static Status count_readers(PlanNode *node, int depth, Error *err) {
    if (depth > PLAN_MAX_DEPTH) return fail_too_deep(err);
    PlanNode *producer = producer_of(node);
    if (producer && producer->id++ == 0) return count_readers(producer, depth + 1, err);
    for (int i = 0; i < node->inputs.count; i++)
        TRY(count_readers(node->inputs.items[i], depth + 1, err));
    return OK;
}

static Status inline_producer(Plan *plan, PlanNode *node, Error *err) {
    const SharedScanPlan *scan = &node->shared;
    ColumnMap map = {0};
    for (int i = 0; i < scan->columns.count; i++)
        TRY(column_map_add(plan->arena, &map, scan->producer_columns.items[i],
                           scan->columns.items[i], err));
    PlanNode *copy;
    TRY(plan_copy(plan, scan->producer, &map, &copy, err));
    if (node->table) plan_adopt_leaves(plan, copy, node->table);
    int readers = node->id;
    *node = *copy;
    node->id = readers;
    return OK;
}

static Status settle_tree(Plan *plan, PlanNode *node, Error *err) {
    while (producer_of(node) && producer_of(node)->id == 1) TRY(inline_producer(plan, node, err));
    PlanNode *producer = producer_of(node);
    if (producer && producer->id != LISTED) {
        producer->id = LISTED;
        TRY(settle_tree(plan, producer, err));
        return LIST_PUSH(plan->arena, plan->shared, producer, err);
    }
    for (int i = 0; i < node->inputs.count; i++) TRY(settle_tree(plan, node->inputs.items[i], err));
    return OK;
}

Status plan_settle_sharing(Plan *plan, Error *err) {
    TRY(count_readers(plan->root, 0, err));
    plan->shared = (PlanNodes){0};
    return settle_tree(plan, plan->root, err);
}
