#include "expr/range.h"

#include "column/calendar.h"
#include "column/numeric.h"
#include "expr/function.h"

#define WIDE_MAX ((Int128)(~(UInt128)0 >> 1))

/* PostgreSQL's: 4714-11-24 BC to 5874897-12-31. */
enum { FIRST_DAY = -2440588, LAST_DAY = 2145042905 };

Range type_range(Type type) {
    switch (type.id) {
    case TYPE_SMALLINT: return (Range){INT16_MIN, INT16_MAX};
    case TYPE_INTEGER: return (Range){INT32_MIN, INT32_MAX};
    case TYPE_NUMERIC: {
        Int128 most = numeric_power(type.precision) - 1;
        return (Range){-most, most};
    }
    case TYPE_DATE: return (Range){FIRST_DAY, LAST_DAY};
    case TYPE_TIME:
        return (Range){0, MICROS_PER_DAY / MICROS_PER_SECOND * units_per_second(type.unit)};
    case TYPE_UUID: return (Range){-WIDE_MAX - 1, WIDE_MAX};
    /* The two ends are left for CAST_COMPARE. */
    case TYPE_TIMESTAMP:
        return (Range){type.unit == UNIT_MICROS ? FIRST_DAY * MICROS_PER_DAY : INT64_MIN + 1,
                       INT64_MAX - 1};
    default: return (Range){INT64_MIN, INT64_MAX};
    }
}

static Range range_union(Range a, Range b) { return (Range){MIN(a.min, b.min), MAX(a.max, b.max)}; }

static Int128 saturated_sum(Int128 a, Int128 b) {
    Int128 sum;
    if (__builtin_add_overflow(a, b, &sum) || sum < -WIDE_MAX) return a < 0 ? -WIDE_MAX : WIDE_MAX;
    return sum;
}

static Range range_times(Range range, Int128 factor) {
    Int128 ends[] = {range.min, range.max};
    for (int i = 0; i < 2; i++) {
        bool is_negative = (ends[i] < 0) != (factor < 0);
        if (__builtin_mul_overflow(ends[i], factor, &ends[i]) || ends[i] < -WIDE_MAX)
            ends[i] = is_negative ? -WIDE_MAX : WIDE_MAX;
    }
    return (Range){MIN(ends[0], ends[1]), MAX(ends[0], ends[1])};
}

static Int128 range_magnitude(Range range) { return MAX(-range.min, range.max); }

Range range_apply(Arithmetic op, Range a, Range b) {
    switch (op) {
    case ARITHMETIC_ADD: return (Range){saturated_sum(a.min, b.min), saturated_sum(a.max, b.max)};
    case ARITHMETIC_SUBTRACT: return range_apply(ARITHMETIC_ADD, a, (Range){-b.max, -b.min});
    case ARITHMETIC_MULTIPLY: return range_union(range_times(a, b.min), range_times(a, b.max));
    case ARITHMETIC_DIVIDE:
        if (b.min <= 0 && b.max >= 0) return (Range){-range_magnitude(a), range_magnitude(a)};
        Int128 ends[] = {a.min / b.min, a.max / b.min, a.min / b.max, a.max / b.max};
        Range range = {ends[0], ends[0]};
        for (int i = 1; i < 4; i++) range = range_union(range, (Range){ends[i], ends[i]});
        return range;
    default: {
        Int128 most = MAX(range_magnitude(b) - 1, 0);
        return (Range){a.min < 0 ? MAX(a.min, -most) : 0, a.max > 0 ? MIN(a.max, most) : 0};
    }
    }
}

IntegerStep expr_integer_step(const Expr *expr) {
    IntegerStep none = {.op = ARITHMETIC_NONE};
    if (expr->kind == EXPR_CAST && cast_is_scaling(expr->args[0]->type, expr->type)) {
        Ratio ratio = cast_ratio(expr->args[0]->type, expr->type);
        if (ratio.over != 1) return none;
        return (IntegerStep){ARITHMETIC_MULTIPLY, {expr->args[0], NULL}, ratio.times};
    }
    if (expr->kind != EXPR_CALL || !storage_is_integer(type_storage(expr->type))) return none;
    IntegerStep step = {.op = expr->function->arithmetic};
    if (step.op == ARITHMETIC_NONE) return none;
    if (expr->arg_count == 1) return (IntegerStep){ARITHMETIC_MULTIPLY, {expr->args[0], NULL}, -1};
    const Expr *left = expr->args[0], *right = expr->args[1];
    if (step.op == ARITHMETIC_DIVIDE && expr->type.id == TYPE_NUMERIC) return none;
    if (step.op == ARITHMETIC_MULTIPLY && left->type.scale + right->type.scale != expr->type.scale)
        return none;
    step.operands[0] = left;
    step.operands[1] = right;
    int constant_at = expr_is_known_constant(right) ? 1 : 0;
    if (expr_is_known_constant(step.operands[constant_at])) {
        step.constant = value_to_integer(&step.operands[constant_at]->constant);
        step.operands[constant_at] = NULL;
    }
    return step;
}

Range integer_step_range(const IntegerStep *step, const Schema *input) {
    Range ranges[2];
    for (int i = 0; i < 2; i++)
        ranges[i] = step->operands[i] ? expr_range(step->operands[i], input)
                                      : (Range){step->constant, step->constant};
    return range_apply(step->op, ranges[0], ranges[1]);
}

/* What the type's storage may hold when it comes from a file. */
static Range stored_range(Type type) {
    if (type.id == TYPE_DATE) return (Range){INT32_MIN, INT32_MAX};
    return type_range(type.id == TYPE_TIMESTAMP ? type_of(TYPE_BIGINT) : type);
}

static Range column_range(const Expr *column, const Schema *input) {
    int at = input ? schema_find(input, column->column) : -1;
    if (at < 0 || !input->items[at].facts.has_range) return stored_range(column->type);
    ColumnFacts facts = input->items[at].facts;
    return facts.min <= facts.max ? (Range){facts.min, facts.max} : (Range){0, 0};
}

static Range branches_range(const Expr *expr, const Schema *input) {
    int step = expr->kind == EXPR_CASE ? 2 : 1, last = expr->arg_count - 1;
    Range range = expr_range(expr->args[last], input);
    for (int i = step - 1; i < last; i += step)
        range = range_union(range, expr_range(expr->args[i], input));
    return range;
}

static Range computed_range(const Expr *expr, const Schema *input) {
    Range limits = type_range(expr->type), range;
    if (expr->kind == EXPR_CAST && expr->cast == CAST_COMPARE)
        limits = (Range){limits.min - 1, limits.max + 1};
    IntegerStep step = expr_integer_step(expr);
    if (step.op != ARITHMETIC_NONE)
        range = integer_step_range(&step, input);
    else if (expr->kind == EXPR_CALL && expr->function->range)
        range = expr->function->range(expr, input);
    else
        return limits;
    range = (Range){MAX(range.min, limits.min), MIN(range.max, limits.max)};
    return range.min <= range.max ? range : limits;
}

Range expr_range(const Expr *expr, const Schema *input) {
    switch (expr->kind) {
    case EXPR_CONSTANT: {
        Int128 held = expr->constant.is_null ? 0 : value_to_integer(&expr->constant);
        return (Range){held, held};
    }
    case EXPR_COLUMN: return column_range(expr, input);
    case EXPR_CASE:
    case EXPR_COALESCE: return branches_range(expr, input);
    default: return computed_range(expr, input);
    }
}
