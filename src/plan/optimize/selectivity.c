/* selectivity.c: the share of rows, or of pairs of rows, for which a condition holds. */
#include "plan/optimize/estimate.h"
#include <math.h>

/* For when nothing is known. People filter in order to leave most rows out. */
static const double GUESS_EQUAL = 0.05, GUESS_INEQUALITY = 1.0 / 3, GUESS_CALL = 0.1,
                    GUESS_FLAG = 0.5, GUESS_NULL = 0.05;
enum { MAX_NARROWED_COLUMNS = 16 };

typedef struct {
    const Optimizer *optimizer;
    bool guessed;
} Judge;

static double guess(Judge *judge, double share) {
    judge->guessed = true;
    return share;
}

static const ColumnEstimate *estimate_under(const Optimizer *optimizer, const Expr *expr) {
    ColumnId id = column_under_casts(expr);
    return id == NO_COLUMN ? NULL : column_estimate(optimizer, id);
}

double expr_domain(const Optimizer *optimizer, const Expr *expr) {
    if (expr->kind == EXPR_COLUMN) return column_estimate(optimizer, expr->column)->domain;
    double domain = 1;
    for (int i = 0; i < expr->arg_count; i++)
        domain = fmax(domain, expr_domain(optimizer, expr->args[i]));
    return expr->type.id == TYPE_BOOLEAN ? fmin(domain, 2) : domain;
}

/* Values that are frequent on both sides are counted one by one, and the rest taken as uniform. */
static double key_selectivity(const Optimizer *optimizer, const Expr *a, const Expr *b) {
    double domain = fmax(expr_domain(optimizer, a), expr_domain(optimizer, b));
    const ColumnEstimate *x = estimate_under(optimizer, a), *y = estimate_under(optimizer, b);
    if (!x || !y) return 1 / domain;
    double hot_pairs = 0, x_rest = 1 - x->null_share, y_rest = 1 - y->null_share;
    for (int i = 0; i < x->hot_count; i++) {
        for (int j = 0; j < y->hot_count; j++) {
            if (x->hot[i].hash != y->hot[j].hash) continue;
            hot_pairs += x->hot[i].share * y->hot[j].share;
            x_rest -= x->hot[i].share;
            y_rest -= y->hot[j].share;
        }
    }
    return hot_pairs + fmax(x_rest, 0.01) * fmax(y_rest, 0.01) / domain;
}

/* The rows of the table that all the keys of a side come from; infinite if there is none. */
static double key_table_rows(const Optimizer *optimizer, const JoinComparisons *keys, Side side) {
    const ColumnEstimate *first = estimate_under(optimizer, keys->items[0].sides[side]);
    for (int i = 0; i < keys->count; i++) {
        const ColumnEstimate *part = estimate_under(optimizer, keys->items[i].sides[side]);
        if (!part || part->origin != first->origin) return INFINITY;
    }
    return first->table_rows;
}

/* The combinations of one side's keys, if they were analyzed as a group; else 0. */
static double stored_key_values(const Optimizer *optimizer, const JoinComparisons *keys,
                                Side side) {
    ColumnId ids[MAX_NARROWED_COLUMNS];
    for (int i = 0; i < keys->count; i++)
        if (i == MAX_NARROWED_COLUMNS ||
            (ids[i] = column_under_casts(keys->items[i].sides[side])) == NO_COLUMN)
            return 0;
    return stored_group_values(optimizer, ids, keys->count);
}

double keys_selectivity(const Optimizer *optimizer, const JoinComparisons *keys) {
    double product = 1, least = 1;
    for (int i = 0; i < keys->count; i++) {
        double share = key_selectivity(optimizer, keys->items[i].sides[0], keys->items[i].sides[1]);
        product *= share;
        least = fmin(least, share);
    }
    if (keys->count < 2) return product;
    double stored = fmax(stored_key_values(optimizer, keys, SIDE_LEFT),
                         stored_key_values(optimizer, keys, SIDE_RIGHT));
    if (stored) return fmin(least, 1 / stored);
    /* The parts of a composite key are not independent: it has no more values than the smaller
     * table, to which the other most likely refers, has rows. */
    double left = key_table_rows(optimizer, keys, SIDE_LEFT);
    double right = key_table_rows(optimizer, keys, SIDE_RIGHT);
    if (isinf(left) && isinf(right)) return product;
    return fmin(least, fmax(product, 1 / fmax(fmin(left, right), 1)));
}

bool keys_are_measured(const Optimizer *optimizer, const JoinComparisons *keys) {
    for (int i = 0; i < keys->count; i++) {
        const ColumnEstimate *a = estimate_under(optimizer, keys->items[i].sides[0]);
        const ColumnEstimate *b = estimate_under(optimizer, keys->items[i].sides[1]);
        if (!(a && a->measured) && !(b && b->measured)) return false;
    }
    return true;
}

bool can_index_pairs(const Expr *condition) {
    if (condition->kind == EXPR_COMPARE)
        return condition->args[0]->kind != EXPR_CONSTANT &&
               condition->args[1]->kind != EXPR_CONSTANT &&
               (is_equality(condition->compare) || is_inequality(condition->compare));
    if (condition->kind != EXPR_AND && condition->kind != EXPR_OR) return false;
    int indexed = 0;
    for (int i = 0; i < condition->arg_count; i++) indexed += can_index_pairs(condition->args[i]);
    return condition->kind == EXPR_AND ? indexed > 0 : indexed == condition->arg_count;
}

/* The integers, from `low` to `high`, that some inequalities leave to a column; or if it has a
 * histogram, the shares of its rows that lie before those ends. */
typedef struct {
    const ColumnEstimate *column;
    double low, high;
} Span;

static Span histogram_span(const ColumnEstimate *column, CompareOp op, const Value *bound) {
    double before = statistics_less_share(column->stored, bound);
    if (op == COMPARE_LE || op == COMPARE_GT)
        before += statistics_equal_share(column->stored, bound);
    before = fmin(before, 1 - column->null_share);
    return op == COMPARE_LT || op == COMPARE_LE ? (Span){column, 0, before}
                                                : (Span){column, before, 1 - column->null_share};
}

/* Whether `condition` bounds a column whose range is known by a constant. */
static bool as_span(const Optimizer *optimizer, const Expr *condition, Span *out) {
    if (condition->kind != EXPR_COMPARE || !is_inequality(condition->compare)) return false;
    int at = condition->args[0]->kind == EXPR_CONSTANT ? 1 : 0;
    const Expr *value = condition->args[at], *bound = condition->args[1 - at];
    if (value->kind != EXPR_COLUMN || bound->kind != EXPR_CONSTANT || bound->constant.is_null)
        return false;
    const ColumnEstimate *column = column_estimate(optimizer, value->column);
    CompareOp op = at == 0 ? condition->compare : compare_mirror(condition->compare);
    if (column->stored) {
        if (!type_equal(bound->constant.type, column->stored->type)) return false;
        *out = histogram_span(column, op, &bound->constant);
        return true;
    }
    if (!column->has_range) return false;
    double held = (double)value_to_integer(&bound->constant);
    *out = (Span){column, column->min, column->max};
    if (op == COMPARE_LT || op == COMPARE_LE)
        out->high = fmin(out->high, held - (op == COMPARE_LT));
    else
        out->low = fmax(out->low, held + (op == COMPARE_GT));
    return true;
}

static double span_selectivity(Span span) {
    if (span.column->stored) return fmax(span.high - span.low, 0);
    return (1 - span.column->null_share) * fmax(span.high - span.low + 1, 0) /
           (span.column->max - span.column->min + 1);
}

/* The share of rows in which `value` is that constant. */
static double one_value_share(Judge *judge, const Expr *value, const Value *constant) {
    const ColumnEstimate *column = estimate_under(judge->optimizer, value);
    if (column && column->stored && !constant->is_null &&
        type_equal(constant->type, column->stored->type))
        return statistics_equal_share(column->stored, constant);
    if (column && column->measured) return (1 - column->null_share) / column->domain;
    /* A number is most likely an id, and a text one of a few kinds. */
    double domain = expr_domain(judge->optimizer, value);
    if (column && type_is_integer(value->type)) return guess(judge, 1 / domain);
    return guess(judge, fmax(GUESS_EQUAL, 1 / domain));
}

static double comparison_selectivity(Judge *judge, const Expr *condition) {
    const Expr *a = condition->args[0], *b = condition->args[1];
    if (is_inequality(condition->compare)) return guess(judge, GUESS_INEQUALITY);
    double equal;
    if (a->kind == EXPR_CONSTANT || b->kind == EXPR_CONSTANT)
        equal = a->kind == EXPR_CONSTANT ? one_value_share(judge, b, &a->constant)
                                         : one_value_share(judge, a, &b->constant);
    else
        equal = guess(judge, key_selectivity(judge->optimizer, a, b));
    return is_equality(condition->compare) ? equal : 1 - fmin(equal, 0.9);
}

static double all_selectivity(Judge *judge, const Expr *const *conditions, int count);

/* Among the rows that have passed the filters derived from it, which must not count twice. */
static double any_selectivity(Judge *judge, const Expr *condition) {
    double share = 0;
    for (int i = 0; i < condition->arg_count; i++)
        share += (1 - share) * all_selectivity(judge, &condition->args[i], 1);
    for (int i = 0; i < judge->optimizer->implications.count && share > 0; i++) {
        const Implication *implication = &judge->optimizer->implications.items[i];
        if (implication->original == condition && implication->derived != condition)
            share = fmin(share / all_selectivity(judge, &implication->derived, 1), 1);
    }
    return share;
}

static double one_selectivity(Judge *judge, const Expr *condition) {
    switch (condition->kind) {
    case EXPR_CONSTANT: return is_constant_true(condition);
    case EXPR_COMPARE: return comparison_selectivity(judge, condition);
    case EXPR_AND: return all_selectivity(judge, condition->args, condition->arg_count);
    case EXPR_OR: return any_selectivity(judge, condition);
    case EXPR_NOT: return 1 - all_selectivity(judge, condition->args, 1);
    case EXPR_IS_NULL: {
        const ColumnEstimate *column = estimate_under(judge->optimizer, condition->args[0]);
        return column && (column->null_share > 0 || column->stored) ? column->null_share
                                                                    : guess(judge, GUESS_NULL);
    }
    case EXPR_IN_LIST: {
        double share = 0;
        for (int i = 1; i < condition->arg_count; i++)
            share += one_value_share(judge, condition->args[0], &condition->args[i]->constant);
        return fmin(share, judge->guessed ? GUESS_FLAG : 1);
    }
    case EXPR_CALL: return guess(judge, GUESS_CALL);
    default: return guess(judge, GUESS_FLAG);
    }
}

/* How much likelier than independent ones the equalities with constants are, if their columns were
 * analyzed as a group. */
static double group_correction(Judge *judge, const Expr *const *conditions, int count) {
    ColumnId ids[MAX_NARROWED_COLUMNS];
    ColumnIds fixed = {.items = ids};
    double product = 1, least = 1;
    for (int i = 0; i < count && fixed.count < MAX_NARROWED_COLUMNS; i++) {
        const Expr *condition = conditions[i];
        if (condition->kind != EXPR_COMPARE || condition->compare != COMPARE_EQ ||
            condition->sole_column < 0 ||
            !column_estimate(judge->optimizer, condition->sole_column)->stored ||
            column_ids_find(&fixed, condition->sole_column) >= 0)
            continue;
        double share = comparison_selectivity(judge, condition);
        product *= share;
        least = fmin(least, share);
        ids[fixed.count++] = condition->sole_column;
    }
    double values = stored_group_values(judge->optimizer, ids, fixed.count);
    return values && product > 0 ? fmax(fmin(1 / values, least) / product, 1) : 1;
}

/* Bounds on one column are intersected; all else is taken as independent, unless it is known not to
 * be. */
static double all_selectivity(Judge *judge, const Expr *const *conditions, int count) {
    Span spans[MAX_NARROWED_COLUMNS], span;
    int span_count = 0;
    double share = count > 1 ? group_correction(judge, conditions, count) : 1;
    for (int i = 0; i < count; i++) {
        if (!as_span(judge->optimizer, conditions[i], &span)) {
            share *= one_selectivity(judge, conditions[i]);
            continue;
        }
        int at = 0;
        while (at < span_count && spans[at].column != span.column) at++;
        if (at < span_count)
            spans[at] =
                (Span){span.column, fmax(spans[at].low, span.low), fmin(spans[at].high, span.high)};
        else if (span_count < MAX_NARROWED_COLUMNS)
            spans[span_count++] = span;
    }
    for (int i = 0; i < span_count; i++) share *= span_selectivity(spans[i]);
    return share;
}

double conditions_selectivity(const Optimizer *optimizer, const Expr *const *conditions, int count,
                              bool *guessed) {
    Judge judge = {.optimizer = optimizer};
    double share = all_selectivity(&judge, conditions, count);
    if (guessed) *guessed |= judge.guessed;
    return share;
}
