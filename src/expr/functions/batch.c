#include "expr/functions/batch.h"

#include "kernel/vector_kernels.h"

static const ArithmeticKernels *kernels_of(const Call *call) {
    return arithmetic_kernels(call->query->isa);
}

static Range measure(const Call *call, const int64_t *values) {
    int64_t min = 0, max = 0;
    vector_kernels(call->query->isa)
        ->widen_range(values, sizeof *values, NULL, call->count, &min, &max);
    return (Range){min, max};
}

static int64_t *batch_room(Call *call) {
    char *bytes = arena_bytes(call->scratch, call->count * sizeof(int64_t) + CACHE_LINE_BYTES);
    return bytes ? (int64_t *)(void *)(bytes + -(uintptr_t)bytes % CACHE_LINE_BYTES) : NULL;
}

const int64_t *batch_arg(Call *call, int arg) {
    Operand operand = call->args[arg];
    if (operand.width == sizeof(int64_t)) return operand.data;
    int64_t *out = batch_room(call);
    if (out == NULL) return NULL;
    if (operand.width == sizeof(Int128))
        return kernels_of(call)->narrow(operand.data, call->count, out) ? out : NULL;
    kernels_of(call)->affine(operand.data, operand.width, 1, 0, call->count, out, sizeof *out);
    return out;
}

const int64_t *batch_affine(Call *call, const int64_t *values, Int128 factor, Int128 offset) {
    if (values == NULL || (factor == 1 && offset == 0)) return values;
    Range range = range_apply(ARITHMETIC_MULTIPLY, measure(call, values), (Range){factor, factor});
    range = range_apply(ARITHMETIC_ADD, range, (Range){offset, offset});
    int64_t *out = range_covers((Range){INT64_MIN, INT64_MAX}, range) ? batch_room(call) : NULL;
    if (out)
        kernels_of(call)->affine(values, sizeof *values, (int64_t)factor, (int64_t)offset,
                                 call->count, out, sizeof *out);
    return out;
}

const int64_t *batch_divide(Call *call, const int64_t *values, Int128 divisor, Rounding rounding) {
    if (values == NULL || divisor == 1) return values;
    Range exact = {-EXACT_IN_DOUBLE, EXACT_IN_DOUBLE};
    bool is_exact = range_holds(exact, divisor) && range_covers(exact, measure(call, values));
    int64_t *out = is_exact ? batch_room(call) : NULL;
    if (out)
        kernels_of(call)->divide_rounding(values, (int64_t)divisor, rounding, call->count, out);
    return out;
}

const int64_t *batch_subtract(Call *call, const int64_t *a, const int64_t *b) {
    int64_t *out = a && b ? batch_room(call) : NULL;
    if (out) kernels_of(call)->integers(ARITHMETIC_SUBTRACT, a, b, sizeof *a, call->count, out);
    return out;
}

const int64_t *batch_abs(Call *call, const int64_t *values) {
    int64_t *out = values ? batch_room(call) : NULL;
    return out && kernels_of(call)->magnitudes(values, call->count, out) ? out : NULL;
}

const int64_t *batch_date_field(Call *call, const int64_t *days, DateField field) {
    int64_t *out = days ? batch_room(call) : NULL;
    return out && kernels_of(call)->date_field(field, days, call->count, out) ? out : NULL;
}

bool batch_give(Call *call, const int64_t *values) {
    if (values == NULL || !range_covers(call->limits, measure(call, values))) return false;
    if (call->out_width == sizeof(Int128))
        kernels_of(call)->widen(values, call->count, call->out);
    else
        kernels_of(call)->affine(values, sizeof *values, 1, 0, call->count, call->out,
                                 call->out_width);
    return true;
}
