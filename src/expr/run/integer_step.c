/* Arithmetic on integers, numerics and dates, and the casts that widen them.
 *
 * No row is checked for overflow. If the operands' ranges show that none can, in 64 bits or in the
 * result's type, an unchecked kernel does the batch; else the row function does. The ranges come
 * from the input's facts if those suffice, and are otherwise measured for each batch. So a numeric
 * of up to 38 digits is computed in 64 bits whenever its values allow. */
#include "expr/run/node.h"

typedef struct {
    Call call; /* first, for run_call */
    IntegerStep step;
    Range limits; /* that results must keep to for a kernel to be used */
    size_t lane_bytes;
    bool is_proven; /* by the facts alone */
    bool is_affine; /* one operand is a constant that `factor` and `offset` stand for */
    int64_t factor, offset;
    int64_t *converted[2]; /* made on demand */
} Stepper;

static const Range INT64_RANGE = {INT64_MIN, INT64_MAX};

/* Brings an operand to 64 bits, or to the lanes' width if a kernel needs that. */
static Status convert_operand(Evaluator *evaluator, Stepper *stepper, int side, Operand *operand,
                              bool *fits, Error *err) {
    *fits = true;
    if (operand->width != sizeof(Int128) &&
        (stepper->is_affine || operand->width == stepper->lane_bytes))
        return OK;
    if (stepper->converted[side] == NULL)
        TRY(ALLOC_BATCH(evaluator->arena, stepper->converted[side], err));
    int64_t *out = stepper->converted[side];
    if (operand->width == sizeof(Int128))
        *fits = evaluator->arithmetic->narrow(operand->data, evaluator->count, out);
    else if (operand->width < stepper->lane_bytes)
        evaluator->arithmetic->affine(operand->data, operand->width, 1, 0, evaluator->count, out,
                                      sizeof *out);
    else
        *fits = false;
    *operand = (Operand){out, operand->nulls, sizeof *out};
    return OK;
}

static bool is_safe(Evaluator *evaluator, const Stepper *stepper, const Operand *operands) {
    const IntegerStep *step = &stepper->step;
    bool divides = step->op >= ARITHMETIC_DIVIDE;
    Range ranges[2];
    for (int i = 0; i < 2; i++) {
        ranges[i] = (Range){step->constant, step->constant};
        if (step->operands[i]) {
            /* A division converts every row to a double and back, NULL or not. */
            int64_t min = 0, max = 0;
            evaluator->vectors->widen_range(operands[i].data, operands[i].width,
                                            divides ? NULL : operands[i].nulls, evaluator->count,
                                            &min, &max);
            ranges[i] = (Range){min, max};
        }
        Int128 most = stepper->lane_bytes == sizeof(int32_t) ? INT32_MAX : EXACT_IN_DOUBLE;
        if (divides && !range_covers((Range){-most, most}, ranges[i])) return false;
    }
    return range_covers(stepper->limits, range_apply(step->op, ranges[0], ranges[1]));
}

static Status run_integer_step(Evaluator *evaluator, Node *node, Error *err) {
    Stepper *stepper = node->state;
    Operand operands[2] = {0};
    for (int i = 0; i < 2; i++) {
        if (stepper->is_affine && stepper->step.operands[i] == NULL) continue;
        Node *arg = node->args[i];
        bool fits;
        TRY(node_run(evaluator, arg, err));
        operands[i] = (Operand){arg->result.data, arg->result.nulls, arg->width};
        TRY(convert_operand(evaluator, stepper, i, &operands[i], &fits, err));
        if (!fits) return run_call(evaluator, node, err);
    }
    if (!stepper->is_proven && !is_safe(evaluator, stepper, operands))
        return run_call(evaluator, node, err);
    node->width = stepper->lane_bytes;
    node->result =
        (Vector){.data = node->space.data,
                 .nulls = node_merge_nulls(evaluator, node, operands[0].nulls, operands[1].nulls)};
    if (stepper->is_affine) {
        const Operand *operand = &operands[stepper->step.operands[0] == NULL];
        if (stepper->factor == 1 && stepper->offset == 0 && operand->width == node->width)
            node->result.data = operand->data;
        else
            evaluator->arithmetic->affine(operand->data, operand->width, stepper->factor,
                                          stepper->offset, evaluator->count, node->space.data,
                                          node->width);
        return OK;
    }
    bool divisors_are_fine =
        evaluator->arithmetic->integers(stepper->step.op, operands[0].data, operands[1].data,
                                        node->width, evaluator->count, node->space.data);
    return divisors_are_fine ? OK : run_call(evaluator, node, err);
}

/* Constants wrap round to 64 bits, as the kernel does; a result that fits is right all the same. */
static void plan_affine(Stepper *stepper) {
    const IntegerStep *step = &stepper->step;
    stepper->is_affine = step->op < ARITHMETIC_DIVIDE && !(step->operands[0] && step->operands[1]);
    bool subtracts_constant = step->op == ARITHMETIC_SUBTRACT && step->operands[0];
    if (step->op == ARITHMETIC_MULTIPLY) {
        stepper->factor = (int64_t)step->constant;
    } else {
        stepper->factor = step->op == ARITHMETIC_ADD || subtracts_constant ? 1 : -1;
        stepper->offset = (int64_t)(subtracts_constant ? -step->constant : step->constant);
    }
}

Status build_integer_step(Evaluator *evaluator, Node *node, IntegerStep step, Error *err) {
    Stepper *stepper;
    TRY(ALLOC(evaluator->arena, stepper, 1, err));
    node->state = stepper;
    TRY(build_call(evaluator, node, FORM_PACKED, err));
    node->run = run_integer_step;
    node->may_be_packed = node->space.width == sizeof(Int128);
    stepper->step = step;
    stepper->lane_bytes = MIN(node->space.width, sizeof(int64_t));
    stepper->limits = node->may_be_packed ? INT64_RANGE : type_range(node->expr->type);
    stepper->is_proven = step.op < ARITHMETIC_DIVIDE &&
                         range_covers(stepper->limits, integer_step_range(&step, evaluator->input));
    plan_affine(stepper);
    return OK;
}
