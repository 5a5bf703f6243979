#include "plan/bind/ordering.h"

#include "plan/bind/expression.h"
#include "plan/bind/group_by.h"
#include "plan/bind/select_list.h"

/* `*out` is NO_COLUMN for a literal, which orders nothing. */
static Status bind_key(const Context *context, const AstExpr *ast, ColumnId *out, Error *err) {
    Item *item;
    const Expr *expr;
    TRY(find_item(context->block, ast, &item, err));
    if (item)
        expr = item->term.expr;
    else
        TRY(bind_expr(context, ast, &expr, err));
    *out = NO_COLUMN;
    if (expr_is_untyped(expr)) return OK;
    return stage_column(context->block, context->stage, NULL, expr, out, err);
}

static Status add_sort_key(Arena *arena, SortKeys *keys, ColumnId column, const AstOrder *order,
                           Error *err) {
    for (int i = 0; i < keys->count; i++)
        if (keys->items[i].column == column) return OK;
    return LIST_PUSH(arena, *keys, ((SortKey){column, order->descending, order->nulls_first}), err);
}

static bool is_selected(const Block *block, ColumnId column) {
    for (int i = 0; i < block->items.count; i++) {
        const Expr *expr = block->items.items[i].term.expr;
        if (expr->kind == EXPR_COLUMN && expr->column == column) return true;
    }
    return false;
}

static Status bind_order_by(const Context *context, const AstQuery *query, bool selected_only,
                            SortKeys *out, Error *err) {
    Arena *arena = context->binder->arena;
    const Block *block = context->block;
    for (int i = 0; query->order_by_all && i < block->items.count; i++) {
        const Expr *expr = block->items.items[i].term.expr;
        if (expr->kind == EXPR_COLUMN)
            TRY(add_sort_key(arena, out, expr->column, &query->order.items[0], err));
    }
    for (int i = 0; !query->order_by_all && i < query->order.count; i++) {
        const AstOrder *order = &query->order.items[i];
        ColumnId column;
        TRY(bind_key(context, order->expr, &column, err));
        if (column == NO_COLUMN) continue;
        if (selected_only && !is_selected(block, column))
            return FAIL_AT(err, order->expr->position, STATE_BAD_COLUMN_REFERENCE,
                           "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
        TRY(add_sort_key(arena, out, column, order, err));
    }
    return OK;
}

static Status bind_distinct_on(const Context *context, const AstExprs *asts, Ordering *ordering,
                               Error *err) {
    for (int i = 0; i < asts->count; i++) {
        ColumnId column;
        TRY(bind_key(context, asts->items[i], &column, err));
        if (column != NO_COLUMN)
            TRY(columns_add(context->binder->arena, &ordering->distinct_on, column, err));
    }
    for (int i = 0; i < MIN(ordering->distinct_on.count, ordering->keys.count); i++)
        if (!columns_contain(&ordering->distinct_on, ordering->keys.items[i].column))
            return FAIL_AT(
                err, asts->items[0]->position, STATE_BAD_COLUMN_REFERENCE,
                "SELECT DISTINCT ON expressions must match initial ORDER BY expressions");
    return OK;
}

Status bind_ordering(Context context, const AstQuery *query, const AstSelect *select, Ordering *out,
                     Error *err) {
    *out = (Ordering){0};
    context.sees_aliases = true;
    context.block->clause.name = "ORDER BY";
    bool selected_only = select->distinct && !select->distinct_on.count;
    TRY(bind_order_by(&context, query, selected_only, &out->keys, err));
    context.block->clause.name = "DISTINCT ON";
    return bind_distinct_on(&context, &select->distinct_on, out, err);
}

static Status keep_first_of_each(Plan *plan, const Ordering *ordering, PlanNode **node,
                                 Error *err) {
    SortKeys within = {0};
    for (int i = ordering->distinct_on.count; i < ordering->keys.count; i++)
        TRY(LIST_PUSH(plan->arena, within, ordering->keys.items[i], err));
    return plan_stack_partition_limit(plan, ordering->distinct_on, within, (LimitPlan){.limit = 1},
                                      node, err);
}

/* Leaves `*count` as it is if there is no `ast`, or its value is NULL. */
static Status bind_row_count(Environment environment, const AstExpr *ast, const char *clause,
                             uint64_t *count, Error *err) {
    if (!ast) return OK;
    Value value;
    TRY(bind_constant(environment, ast, clause, type_of(TYPE_BIGINT), &value, err));
    if (value.is_null) return OK;
    if (value.as.int64 < 0)
        return FAIL_AT(err, ast->position, STATE_BAD_ARGUMENT, "%s must not be negative", clause);
    *count = (uint64_t)value.as.int64;
    return OK;
}

Status ordering_apply(Block *block, const AstSelect *select, const Ordering *ordering,
                      BoundQuery *bound, Error *err) {
    Binder *binder = block->environment.binder;
    if (select->distinct_on.count)
        TRY(keep_first_of_each(binder->plan, ordering, &bound->node, err));
    else if (select->distinct)
        TRY(query_make_distinct(binder, bound, err));
    if (ordering->keys.count) {
        TRY(plan_stack(binder->plan, PLAN_SORT, &bound->node, err));
        bound->node->sort = (SortPlan){.keys = ordering->keys, .limit = NO_LIMIT};
    }
    return OK;
}

Status limit_apply(Block *block, const AstQuery *query, BoundQuery *bound, Error *err) {
    Binder *binder = block->environment.binder;
    LimitPlan span = {.limit = NO_LIMIT};
    TRY(bind_row_count(block->environment, query->offset, "OFFSET", &span.offset, err));
    TRY(bind_row_count(block->environment, query->limit, "LIMIT", &span.limit, err));
    if (!span.offset && span.limit == NO_LIMIT) return OK;
    TRY(plan_stack(binder->plan, PLAN_LIMIT, &bound->node, err));
    bound->node->limit = span;
    return OK;
}
