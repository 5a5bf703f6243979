/* Evaluates constant parts and simplifies logic, from the leaves up. */
#include "expr/analysis.h"
#include "expr/evaluator.h"
#include "expr/function.h"

static bool is_truth(const Expr *expr, bool truth) {
    return expr_is_known_constant(expr) && expr->constant.as.boolean == truth;
}

static Status make_null(Arena *arena, const Expr **expr, Error *err) {
    return expr_constant(arena, value_null((*expr)->type), expr, err);
}

static Status fold_connective(Arena *arena, const Expr **expr, Error *err) {
    const Expr *whole = *expr;
    bool deciding = whole->kind == EXPR_OR;
    Exprs terms = {0};
    for (int i = 0; i < whole->arg_count; i++) {
        const Expr *term = whole->args[i];
        if (is_truth(term, deciding)) {
            *expr = term;
            return OK;
        }
        if (!is_truth(term, !deciding)) TRY(LIST_PUSH(arena, terms, term, err));
    }
    if (terms.count == whole->arg_count) return OK;
    return expr_connect(arena, whole->kind, terms.items, terms.count, expr, err);
}

/* Moves a NOT inward, where it vanishes into comparisons. */
static Status negate(Arena *arena, const Expr *arg, const Expr **out, Error *err) {
    if (arg->kind == EXPR_NOT) {
        *out = arg->args[0];
        return OK;
    }
    if (arg->kind == EXPR_COMPARE) {
        Expr shape = *arg;
        shape.compare = compare_negate(arg->compare);
        return expr_make(arena, shape, out, err);
    }
    if (arg->kind != EXPR_AND && arg->kind != EXPR_OR) return expr_not(arena, arg, out, err);
    const Expr **terms;
    TRY(ALLOC(arena, terms, arg->arg_count, err));
    for (int i = 0; i < arg->arg_count; i++) TRY(negate(arena, arg->args[i], &terms[i], err));
    ExprKind dual = arg->kind == EXPR_AND ? EXPR_OR : EXPR_AND;
    return expr_connect(arena, dual, terms, arg->arg_count, out, err);
}

/* What a comparison with a constant can look at instead of `expr`. */
static const Expr *without_widening(const Expr *expr) {
    while (expr->kind == EXPR_CAST) {
        Type from = expr->args[0]->type;
        bool keeps_order = cast_is_lossless(from, expr->type) ||
                           (from.id == TYPE_DATE && expr->type.id == TYPE_TIMESTAMP) ||
                           expr->cast == CAST_COMPARE;
        if (!keeps_order || expr->cast == CAST_TRY || type_is_float(from)) break;
        expr = expr->args[0];
    }
    return expr;
}

/* The constant goes to the right, and may now yield to the other side's own type. */
static Status fold_compare(Arena *arena, const Expr **expr, Error *err) {
    CompareOp op = (*expr)->compare;
    const Expr *left = (*expr)->args[0], *right = (*expr)->args[1];
    bool is_mirrored = expr_is_constant(left);
    if (is_mirrored) {
        op = compare_mirror(op);
        left = right;
        right = (*expr)->args[0];
    }
    if (!expr_is_constant(right)) return OK;
    if (right->constant.is_null) {
        if (!compare_is_null_safe(op)) return make_null(arena, expr, err);
        TRY(expr_is_null(arena, left, expr, err));
        return op == COMPARE_DISTINCT ? expr_not(arena, *expr, expr, err) : OK;
    }
    const Expr *inner = without_widening(left);
    return is_mirrored || inner != left ? expr_compare(arena, op, inner, right, expr, err) : OK;
}

static Status keep_branches(Arena *arena, const Expr **expr, Exprs kept, Error *err) {
    if (kept.count == 1) *expr = kept.items[0];
    if (kept.count == 1 || kept.count == (*expr)->arg_count) return OK;
    Expr shape = **expr;
    shape.args = kept.items;
    shape.arg_count = kept.count;
    return expr_make(arena, shape, expr, err);
}

static Status fold_case(Arena *arena, const Expr **expr, Error *err) {
    const Expr *const *args = (*expr)->args;
    int last = (*expr)->arg_count - 1;
    Exprs kept = {0};
    for (int i = 0; i < last; i += 2) {
        if (is_truth(args[i], true)) last = i + 1;
        if (expr_is_constant(args[i])) continue;
        TRY(LIST_PUSH(arena, kept, args[i], err));
        TRY(LIST_PUSH(arena, kept, args[i + 1], err));
    }
    TRY(LIST_PUSH(arena, kept, args[last], err));
    return keep_branches(arena, expr, kept, err);
}

static Status fold_coalesce(Arena *arena, const Expr **expr, Error *err) {
    Exprs kept = {0};
    for (int i = 0; i < (*expr)->arg_count; i++) {
        const Expr *arg = (*expr)->args[i];
        if (!expr_is_null_constant(arg)) TRY(LIST_PUSH(arena, kept, arg, err));
        if (expr_is_known_constant(arg)) break;
    }
    return kept.count ? keep_branches(arena, expr, kept, err) : make_null(arena, expr, err);
}

static Status simplify(Arena *arena, const Expr **expr, Error *err) {
    switch ((*expr)->kind) {
    case EXPR_AND:
    case EXPR_OR: return fold_connective(arena, expr, err);
    case EXPR_NOT: return negate(arena, (*expr)->args[0], expr, err);
    case EXPR_COMPARE: return fold_compare(arena, expr, err);
    case EXPR_CASE: return fold_case(arena, expr, err);
    case EXPR_COALESCE: return fold_coalesce(arena, expr, err);
    case EXPR_CALL:
        for (int i = 0; i < (*expr)->arg_count && !(*expr)->function->takes_nulls; i++)
            if (expr_is_null_constant((*expr)->args[i])) return make_null(arena, expr, err);
        return OK;
    default: return OK;
    }
}

Status expr_fold(Query *query, Arena *arena, const Expr *expr, const Expr **out, Error *err) {
    *out = expr;
    if (expr == NULL || expr->kind == EXPR_CONSTANT || expr->kind == EXPR_COLUMN) return OK;
    const Expr **args;
    bool is_constant = !expr->is_volatile;
    TRY(ALLOC(arena, args, expr->arg_count, err));
    for (int i = 0; i < expr->arg_count; i++) {
        TRY(expr_fold(query, arena, expr->args[i], &args[i], err));
        is_constant &= expr_is_constant(args[i]);
    }
    TRY(expr_with_args(arena, expr, args, out, err));
    if (!is_constant) return simplify(arena, out, err);
    Value value;
    if (evaluate_constant(query, arena, *out, &value, err) != OK) return OK;
    return expr_constant(arena, value, out, err);
}
