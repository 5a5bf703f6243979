/* range.h: the least and greatest integer that an expression held as an integer can give. */
#pragma once
#include "expr/expr.h"
#include "kernel/arithmetic_kernels.h"

typedef struct {
    Int128 min, max;
} Range;

static inline bool range_holds(Range range, Int128 value) {
    return range.min <= value && value <= range.max;
}
static inline bool range_covers(Range outer, Range inner) {
    return outer.min <= inner.min && inner.max <= outer.max;
}
static inline bool storage_is_integer(Storage storage) {
    return storage >= STORAGE_INT32 && storage <= STORAGE_INT128;
}

/* What a computed value of the type must lie in. */
Range type_range(Type type);

/* Covers the true results of `op`. A bound that passes 128 bits stays at the end of them. */
Range range_apply(Arithmetic op, Range a, Range b);

/* What follows from the facts of `input`, or from types alone if that is NULL. Unlike expr_facts
 * it serves numerics of any width: one whose range fits 18 digits can be cast to them for free. */
Range expr_range(const Expr *expr, const Schema *input);

/* An expression that is one step of integer arithmetic on what its arguments hold. */
typedef struct {
    Arithmetic op; /* ARITHMETIC_NONE if the expression is not of this kind */
    /* NULL stands for `constant`. */
    const Expr *operands[2];
    Int128 constant;
} IntegerStep;

IntegerStep expr_integer_step(const Expr *expr);
/* The range of the step's true results, which may pass the limits of its type. */
Range integer_step_range(const IntegerStep *step, const Schema *input);
