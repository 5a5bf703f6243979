#include "plan/optimize/hints.h"

/* The functions that follow a hint give the reason why they cannot, or NULL. */
static const char *const CONFLICT = "it conflicts with another hint";
static const char *const NO_EQUALITY = "the join has no equality between its sides";

int count_leaves_in(const PlanNode *node, TableSet tables) {
    int count = node->inputs.count == 0 && tables[node->table];
    for (int i = 0; i < node->inputs.count; i++)
        count += count_leaves_in(node->inputs.items[i], tables);
    return count;
}

/* Where some tables are in the plan. */
typedef struct {
    PlanNode *tree;
    int leaf_count;
    PlanNode *holder; /* the lowest node over them all; NULL if the plan has none of them */
    PlanNode *join;   /* the lowest above that, or NULL */
    Side side;        /* theirs in that join */
} Place;

static int locate_under(PlanNode *node, TableSet tables, Place *place) {
    int count = node->inputs.count == 0 && tables[node->table];
    for (int i = 0; i < node->inputs.count; i++) {
        int below = locate_under(node->inputs.items[i], tables, place);
        if (below == place->leaf_count && node->kind == PLAN_JOIN && !place->join) {
            place->join = node;
            place->side = (Side)i;
        }
        count += below;
    }
    if (count == place->leaf_count && !place->holder) place->holder = node;
    return count;
}

static Place locate(const Plan *plan, TableSet tables) {
    Place place = {0};
    for (int i = -1; i < plan->shared.count && place.leaf_count == 0; i++) {
        place.tree = i < 0 ? plan->root : plan->shared.items[i];
        place.leaf_count = count_leaves_in(place.tree, tables);
    }
    if (place.leaf_count) locate_under(place.tree, tables, &place);
    return place;
}

static const char *check_order(const Optimizer *optimizer, const Hint *hint) {
    for (int i = 0; i < hint->groups.count; i++) {
        Place place = locate(optimizer->plan, hint->groups.items[i]);
        if (!place.holder || count_leaves_in(place.holder, hint->tables) == place.leaf_count)
            continue;
        if (!optimizer->settings->rewrites) return "joins run as written while rewrites are off";
        return hint > optimizer->hints.items
                   ? "another hint, an outer join or a subquery rules that order out"
                   : "an outer join or a subquery rules that order out";
    }
    return NULL;
}

static const char *fix_build(JoinPlan *join, Side side) {
    if (join->build != side && (join->kind == JOIN_SINGLE || join->nearest))
        return join->nearest ? "an ASOF join always builds its right side"
                             : "a scalar subquery is always the side that builds";
    if (join->build != side && join->hinted.build) return CONFLICT;
    join->build = side;
    join->hinted.build = true;
    return NULL;
}

static bool has_keys(const JoinPlan *join) {
    for (int i = 0; i < join->branches.count; i++)
        if (join->branches.items[i].keys.count) return true;
    return false;
}

/* `build` is NULL if either side may. */
static const char *fix_method(JoinPlan *join, JoinMethod method, const Side *build) {
    if (join->hinted.method && (join->method != method || join->hinted.loop)) return CONFLICT;
    if (method != METHOD_BROADCAST && !has_keys(join)) return NO_EQUALITY;
    if (method == METHOD_MERGE && (join->branches.count > 1 || join->nearest))
        return join->nearest ? "an ASOF join cannot merge"
                             : "a join with several branches, as for OR or NOT IN, cannot merge";
    const char *reason = build ? fix_build(join, *build) : NULL;
    if (reason) return reason;
    join->method = method;
    join->hinted.method = true;
    return NULL;
}

static const char *distribute(const Hint *hint, JoinPlan *join, Side side) {
    if (hint->distribution == SEND_AS_STORED) return "no table is stored in partitions";
    if (hint->distribution == SEND_HASH) return fix_method(join, METHOD_SHUFFLE, NULL);
    Side build = hint->distribution == SEND_NAMED ? side : other_side(side);
    return fix_method(join, METHOD_BROADCAST, &build);
}

static const char *use_hash(JoinPlan *join) {
    if (!has_keys(join) && !join->hinted.loop) return NO_EQUALITY;
    return join->hinted.method && join->method == METHOD_SHUFFLE
               ? NULL
               : fix_method(join, METHOD_BROADCAST, NULL);
}

static Status add_comparisons(Optimizer *optimizer, JoinComparisons *comparisons, Exprs *out,
                              Error *err) {
    for (int i = 0; i < comparisons->count; i++) {
        const JoinComparison *item = &comparisons->items[i];
        const Expr *test;
        TRY(expr_compare(optimizer->plan->arena, item->op, item->sides[SIDE_LEFT],
                         item->sides[SIDE_RIGHT], &test, err));
        TRY(LIST_PUSH(optimizer->scratch, *out, test, err));
    }
    *comparisons = (JoinComparisons){0};
    return OK;
}

static Status use_loop(Optimizer *optimizer, JoinPlan *join, const char **reason, Error *err) {
    if (join->nearest) *reason = "an ASOF join must sort";
    if (join->hinted.method && !join->hinted.loop) *reason = CONFLICT;
    for (int i = 0; i < join->branches.count && !*reason; i++) {
        JoinBranch *branch = &join->branches.items[i];
        Exprs tests = {0};
        TRY(add_comparisons(optimizer, &branch->keys, &tests, err));
        TRY(add_comparisons(optimizer, &branch->ranges, &tests, err));
        TRY(expr_collect_conjuncts(optimizer->scratch, branch->residual, &tests, err));
        TRY(plan_conjunction(optimizer->plan, &tests, &branch->residual, err));
    }
    if (*reason) return OK;
    join->method = METHOD_AUTO;
    join->hinted.method = join->hinted.loop = true;
    return OK;
}

/* Sets the filter of `own`, and of each join whose probe side has the tables; of all joins if
 * there are none. Returns whether any took it. */
static bool fix_filters(PlanNode *node, TableSet tables, const PlanNode *own, FilterUse use) {
    bool taken = false;
    for (int i = 0; i < node->inputs.count; i++)
        taken |= fix_filters(node->inputs.items[i], tables, own, use);
    if (node->kind != PLAN_JOIN) return taken;
    JoinPlan *join = &node->join;
    bool meant =
        own ? node == own
            : !tables || count_leaves_in(node->inputs.items[other_side(join->build)], tables);
    if (!meant || (use == FILTER_ALWAYS && !plan_join_can_filter(join, other_side(join->build))))
        return taken;
    join->filter = use;
    return true;
}

static const char *use_filter(const Hint *hint, const Place *place) {
    const PlanNode *own = place->side == place->join->join.build ? place->join : NULL;
    if (fix_filters(place->tree, hint->tables, own,
                    hint->kind == HINT_FILTER ? FILTER_ALWAYS : FILTER_NEVER))
        return NULL;
    if (place->join->join.filter == FILTER_NEVER) return CONFLICT;
    return "a filter needs one set of plain keys, and a join that drops the probe rows without a "
           "partner";
}

static const char *ask_for_index(PlanNode *table, const char *index) {
    if (table->kind != PLAN_SCAN) return "only a stored table has indexes";
    table->scan.hinted_index = index;
    return NULL;
}

static Status follow_on_join(Optimizer *optimizer, const Hint *hint, const Place *place,
                             const char **reason, Error *err) {
    JoinPlan *join = &place->join->join;
    switch (hint->kind) {
    case HINT_SWAP: *reason = fix_build(join, place->side); break;
    case HINT_NO_SWAP: *reason = fix_build(join, other_side(place->side)); break;
    case HINT_BROADCAST: *reason = fix_method(join, METHOD_BROADCAST, &place->side); break;
    case HINT_MERGE: *reason = fix_method(join, METHOD_MERGE, NULL); break;
    case HINT_SHUFFLE_HASH: *reason = fix_method(join, METHOD_SHUFFLE, &place->side); break;
    case HINT_DISTRIBUTE: *reason = distribute(hint, join, place->side); break;
    case HINT_HASH: *reason = use_hash(join); break;
    case HINT_LOOP: return use_loop(optimizer, join, reason, err);
    default: *reason = use_filter(hint, place);
    }
    return OK;
}

static const char *follow_on_statement(Optimizer *optimizer, const Hint *hint) {
    Plan *plan = optimizer->plan;
    if (hint->kind == HINT_GATHER) plan->gathers_statistics = true;
    for (int i = -1; hint->kind == HINT_NO_FILTER && i < plan->shared.count; i++)
        fix_filters(i < 0 ? plan->root : plan->shared.items[i], NULL, NULL, FILTER_NEVER);
    /* The whole statement has one degree: the highest that is asked for. */
    if (hint->kind == HINT_PARALLEL)
        plan->degree =
            MAX(plan->degree, hint->degree ? hint->degree : optimizer->query->worker_count);
    return NULL;
}

static Status follow(Optimizer *optimizer, const Hint *hint, PlanHint *reported, Error *err) {
    const char **reason = &reported->reason;
    if (hint->tables == NULL || hint->kind == HINT_PARALLEL) {
        *reason = follow_on_statement(optimizer, hint);
        return OK;
    }
    Place place = locate(optimizer->plan, hint->tables);
    reported->node = place.holder;
    if (!place.holder)
        *reason = "the plan does not need to read that table";
    else if (hint->kind <= HINT_LEADING)
        *reason = check_order(optimizer, hint);
    else if (hint->kind == HINT_INDEX)
        *reason = ask_for_index(place.holder, hint->index);
    else if (!place.join)
        *reason = "that table is not joined to another";
    else {
        reported->node = place.join;
        return follow_on_join(optimizer, hint, &place, reason, err);
    }
    return OK;
}

/* As in Oracle, when both the order and hashing are asked for, the first table builds. */
static void build_first_table(const Plan *plan, const Hint *order) {
    if (order->first_pair[0] == NULL || plan->hints.items[order->reported].reason) return;
    Place first = locate(plan, order->first_pair[0]);
    if (!first.join || first.join != locate(plan, order->first_pair[1]).join) return;
    const JoinPlan *join = &first.join->join;
    if (join->hinted.method && !join->hinted.loop && join->method != METHOD_MERGE)
        fix_build(&first.join->join, first.side);
}

static Status follow_kinds(Optimizer *optimizer, HintKind first, HintKind last, Error *err) {
    for (int i = 0; i < optimizer->hints.count; i++) {
        const Hint *hint = &optimizer->hints.items[i];
        PlanHint *reported = &optimizer->plan->hints.items[hint->reported];
        if (hint->kind < first || hint->kind > last) continue;
        TRY(query_check_running(optimizer->query, err));
        TRY(follow(optimizer, hint, reported, err));
        if (reported->reason) reported->outcome = HINT_UNUSED;
    }
    return OK;
}

/* Filters come last, since they depend on the sides. */
Status apply_hints(Optimizer *optimizer, Error *err) {
    TRY(follow_kinds(optimizer, HINT_ORDERED, HINT_HASH, err));
    for (int i = 0; i < optimizer->hints.count; i++)
        if (optimizer->hints.items[i].kind <= HINT_LEADING)
            build_first_table(optimizer->plan, &optimizer->hints.items[i]);
    return follow_kinds(optimizer, HINT_NO_FILTER, HINT_GATHER, err);
}

void judge_index_hints(const Optimizer *optimizer) {
    for (int i = 0; i < optimizer->hints.count; i++) {
        PlanHint *reported = &optimizer->plan->hints.items[optimizer->hints.items[i].reported];
        if (optimizer->hints.items[i].kind != HINT_INDEX || reported->reason ||
            reported->node->inputs.count)
            continue;
        reported->outcome = HINT_UNUSED;
        reported->reason =
            "the table has no such index that serves its conditions, its order or its join";
    }
}
