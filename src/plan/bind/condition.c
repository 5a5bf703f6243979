#include "plan/bind/condition.h"

#include "expr/analysis.h"
#include "plan/bind/expression.h"
#include "plan/bind/group_by.h"

static Status add_conjuncts(Context context, const AstExpr *ast, Condition *condition, Error *err) {
    Binder *binder = context.binder;
    /* Above a GROUP BY, the AND as a whole may be one of the keys. */
    bool may_be_key = context.block->clause.after_grouping && context.block->group_by->keys.count;
    if (ast->kind == AST_AND && !may_be_key) {
        for (int i = 0; i < ast->args.count; i++)
            TRY(add_conjuncts(context, ast->args.items[i], condition, err));
        return OK;
    }
    Conjunct conjunct = {.subqueries = binder->open_input};
    int row_number_uses = context.block->row_number_uses;
    context.stage = &conjunct.subqueries;
    TRY(bind_boolean(&context, ast, context.block->clause.name, &conjunct.expr, err));
    if (context.block->row_number_uses != row_number_uses && !context.block->clause.after_grouping)
        return LIST_PUSH(binder->arena, condition->with_row_number, conjunct, err);
    if (conjunct.subqueries != binder->open_input)
        return LIST_PUSH(binder->arena, condition->with_subqueries, conjunct, err);
    return expr_collect_conjuncts(binder->arena, conjunct.expr, &condition->plain, err);
}

Status bind_condition(Context context, const AstExpr *ast, Condition *out, Error *err) {
    *out = (Condition){0};
    return ast ? add_conjuncts(context, ast, out, err) : OK;
}

static Status apply_conjuncts(Binder *binder, const Conjuncts *conjuncts, PlanNode **node,
                              Error *err) {
    for (int i = 0; i < conjuncts->count; i++) {
        stage_attach(binder, conjuncts->items[i].subqueries, node);
        TRY(plan_stack(binder->plan, PLAN_FILTER, node, err));
        (*node)->filter = conjuncts->items[i].expr;
    }
    return OK;
}

Status condition_apply(Binder *binder, const Condition *condition, PlanNode **node, Error *err) {
    TRY(plan_stack_filter(binder->plan, &condition->plain, node, err));
    return apply_conjuncts(binder, &condition->with_subqueries, node, err);
}

/* Lowers `*limit` to the last row that `part` lets through, if it bounds ROWNUM by a constant.
 * Returns whether the limit says all that `part` does. */
static bool lower_limit(const Expr *part, ColumnId row_number, uint64_t *limit) {
    if (part->kind != EXPR_COMPARE) return false;
    int side = part->args[0]->kind == EXPR_COLUMN ? 0 : 1;
    const Expr *column = part->args[side], *bound = part->args[1 - side];
    CompareOp op = side ? compare_mirror(part->compare) : part->compare;
    if (column->kind != EXPR_COLUMN || column->column != row_number ||
        bound->kind != EXPR_CONSTANT || bound->constant.is_null ||
        (op != COMPARE_LT && op != COMPARE_LE && op != COMPARE_EQ))
        return false;
    Int128 last = value_to_integer(&bound->constant) - (op == COMPARE_LT);
    *limit = MIN(*limit, (uint64_t)MAX(last, 0));
    return op != COMPARE_EQ || last == 1;
}

Status where_apply_row_numbers(Block *block, const Condition *where, PlanNode **node, Error *err) {
    Binder *binder = block->environment.binder;
    uint64_t limit = NO_LIMIT;
    Conjuncts rest = {0};
    for (int i = 0; i < where->with_row_number.count; i++) {
        Conjunct conjunct = where->with_row_number.items[i];
        const Expr *folded;
        Exprs parts = {0};
        TRY(expr_fold(binder->query, binder->arena, conjunct.expr, &folded, err));
        TRY(expr_collect_conjuncts(binder->arena, folded, &parts, err));
        bool replaced = parts.count == 1;
        for (int p = 0; p < parts.count; p++)
            replaced &= lower_limit(parts.items[p], block->row_number, &limit);
        if (replaced)
            block->row_number_uses--;
        else
            TRY(LIST_PUSH(binder->arena, rest, conjunct, err));
    }
    if (limit != NO_LIMIT) {
        TRY(plan_stack(binder->plan, PLAN_LIMIT, node, err));
        (*node)->limit = (LimitPlan){.limit = limit};
    }
    if (!block->row_number_uses) return OK;
    TRY(plan_stack_row_number(binder->plan, (ColumnIds){0}, (SortKeys){0}, block->row_number, node,
                              err));
    return apply_conjuncts(binder, &rest, node, err);
}
