#include "exec/aggregate/aggregate_function.h"

#include "column/calendar.h"
#include "column/numeric.h"

#include <float.h>
#include <math.h>

static AccumulatorKind sum_of(Storage storage) {
    return storage == STORAGE_INT128     ? ACCUMULATE_SUM_WIDE
           : storage == STORAGE_DOUBLE   ? ACCUMULATE_SUM_DOUBLE
           : storage == STORAGE_INTERVAL ? ACCUMULATE_SUM_INTERVAL
                                         : ACCUMULATE_SUM_INTEGER;
}

/* For narrow values, the greatest is as cheap to keep as any. */
static AccumulatorKind choice_of(AggregateKind kind, Type type) {
    bool least = kind == AGGREGATE_MIN || kind == AGGREGATE_BOOL_AND;
    if (type_is_float(type)) return least ? ACCUMULATE_MIN_DOUBLE : ACCUMULATE_MAX_DOUBLE;
    if (type_width(type) <= sizeof(int64_t))
        return least ? ACCUMULATE_MIN_INTEGER : ACCUMULATE_MAX_INTEGER;
    if (kind == AGGREGATE_ANY_VALUE) return ACCUMULATE_ANY_VALUE;
    return least ? ACCUMULATE_MIN_VALUE : ACCUMULATE_MAX_VALUE;
}

static AccumulatorKind accumulator_of(AggregateKind kind, Type type) {
    switch (kind) {
    case AGGREGATE_COUNT_ROWS:
    case AGGREGATE_COUNT: return ACCUMULATE_COUNT;
    case AGGREGATE_SUM:
    case AGGREGATE_AVG: return sum_of(type_storage(type));
    case AGGREGATE_VAR_POP:
    case AGGREGATE_VAR_SAMP:
    case AGGREGATE_STDDEV_POP:
    case AGGREGATE_STDDEV_SAMP: return ACCUMULATE_MOMENTS;
    default: return choice_of(kind, type);
    }
}

static bool holds_value(AccumulatorKind kind) {
    return kind == ACCUMULATE_MIN_VALUE || kind == ACCUMULATE_MAX_VALUE ||
           kind == ACCUMULATE_ANY_VALUE;
}

Status aggregate_function_bind(Arena *arena, Accumulators *set, const Schema *input,
                               const Aggregate *call, Type type, bool may_be_empty,
                               AggregateFunction *out, Error *err) {
    assert(!aggregate_needs_order(call->kind));
    const Column *value = NULL, *filter = NULL;
    if (call->kind != AGGREGATE_COUNT_ROWS)
        value = &input->items[schema_find(input, call->args.items[0])];
    if (call->filter != NO_COLUMN) filter = &input->items[schema_find(input, call->filter)];
    *out = (AggregateFunction){.kind = call->kind, .type = type, .count_lane = -1};
    if (value) out->argument = *value;
    if (aggregate_takes_pairs(call->kind)) {
        const Column *partner = &input->items[schema_find(input, call->args.items[1])];
        out->accumulator = ACCUMULATE_PAIRS;
        return accumulators_add_pairs(arena, set, value, partner, filter, &out->lane, err);
    }
    out->accumulator = accumulator_of(call->kind, out->argument.type);

    /* Counting a column without NULLs is counting rows, which all such aggregates can share. */
    const Column *counted = value && !value->facts.never_null ? value : NULL;
    if (out->accumulator == ACCUMULATE_COUNT) {
        out->never_null = true;
        return accumulators_add(arena, set, ACCUMULATE_COUNT, counted, filter, &out->lane, err);
    }
    TRY(accumulators_add(arena, set, out->accumulator, value, filter, &out->lane, err));
    if (out->accumulator == ACCUMULATE_MOMENTS) return OK;
    out->never_null = !may_be_empty && !counted && !filter;
    if (call->kind != AGGREGATE_AVG && (out->never_null || holds_value(out->accumulator)))
        return OK;
    return accumulators_add(arena, set, ACCUMULATE_COUNT, counted, filter, &out->count_lane, err);
}

/* One call's arguments. */
typedef struct {
    const AggregateFunction *function;
    void *const *lanes;
    const int64_t *counts; /* may be NULL */
    const uint32_t *groups;
    uint32_t count;
    void *data;
    uint8_t *nulls;
} Results;

/* Whether the group's sum is to be divided by its count. */
static bool is_averaged(const Results *results, uint32_t group) {
    return results->function->kind == AGGREGATE_AVG && results->counts && results->counts[group];
}

static Status fail_range(const AggregateFunction *function, Error *err) {
    const char *name = function->kind == AGGREGATE_SUM   ? "sum"
                       : function->kind == AGGREGATE_AVG ? "average"
                                                         : "variance";
    return FAIL(err,
                function->type.id == TYPE_INTERVAL ? STATE_DATETIME_OVERFLOW : STATE_OUT_OF_RANGE,
                "overflow: the %s of %s is out of range for type %s", name, function->argument.name,
                type_name(function->type).text);
}

/* No sum of 64-bit values reaches 38 digits. */
static void finish_widened_sums(Results results) {
    const int64_t *sums = results.lanes[0], *wraps = results.lanes[1];
    for (uint32_t i = 0; i < results.count; i++) {
        uint32_t group = results.groups[i];
        ((Int128 *)results.data)[i] = sum_total(sums[group], wraps[group]);
    }
}

static Status finish_exact(Results results, Error *err) {
    const AggregateFunction *function = results.function;
    const int64_t *wraps = results.lanes[1];
    bool wide_state = function->accumulator == ACCUMULATE_SUM_WIDE;
    bool wide_result = type_storage(function->type) == STORAGE_INT128;
    if (!wide_state && function->kind == AGGREGATE_SUM &&
        function->type.precision == NUMERIC_MAX_DIGITS) {
        finish_widened_sums(results);
        return OK;
    }
    int shift = function->type.scale - function->argument.type.scale;
    Int128 most =
        function->type.id == TYPE_NUMERIC ? numeric_power(function->type.precision) - 1 : INT64_MAX;
    Int128 least = function->type.id == TYPE_NUMERIC ? -most : INT64_MIN;
    for (uint32_t i = 0; i < results.count; i++) {
        uint32_t group = results.groups[i];
        Int128 value = wide_state
                           ? ((const Int128 *)results.lanes[0])[group]
                           : sum_total(((const int64_t *)results.lanes[0])[group], wraps[group]);
        bool fits = !wide_state || wraps[group] == 0;
        if (is_averaged(&results, group))
            fits = fits && numeric_divide(value, shift, results.counts[group], &value);
        if (!fits || value < least || value > most) return fail_range(function, err);
        if (wide_result)
            ((Int128 *)results.data)[i] = value;
        else
            ((int64_t *)results.data)[i] = (int64_t)value;
    }
    return OK;
}

static Status finish_doubles(Results results, Error *err) {
    const AggregateFunction *function = results.function;
    const double *sums = results.lanes[0];
    const uint8_t *infinite = results.lanes[1];
    bool single = function->type.id == TYPE_REAL;
    for (uint32_t i = 0; i < results.count; i++) {
        uint32_t group = results.groups[i];
        double value = sums[group];
        if (!(fabs(value) <= (single ? FLT_MAX : DBL_MAX)) && !infinite[group])
            return fail_range(function, err);
        /* Adding 0 turns -0 into the 0 that PostgreSQL's average gives. */
        if (is_averaged(&results, group)) value = (value + 0.0) / (double)results.counts[group];
        ((double *)results.data)[i] = single ? (float)value : value;
    }
    return OK;
}

/* What a division leaves of the months goes to the days, and of the days to the time. */
static Status finish_intervals(Results results, Error *err) {
    for (uint32_t i = 0; i < results.count; i++) {
        uint32_t group = results.groups[i];
        Int128 micros = ((const Int128 *)results.lanes[0])[group];
        Int128 days = ((const Int128 *)results.lanes[1])[group];
        Int128 months = ((const Int128 *)results.lanes[2])[group];
        if (is_averaged(&results, group)) {
            Int128 count = results.counts[group], spare_days = months % count * 30;
            Int128 odd_days = days % count + spare_days % count;
            months /= count;
            days = days / count + spare_days / count + odd_days / count;
            if (!numeric_divide(micros + odd_days % count * MICROS_PER_DAY, 0, count, &micros))
                return fail_range(results.function, err);
        }
        Interval interval = {(int64_t)micros, (int32_t)days, (int32_t)months};
        if (interval.micros != micros || interval.days != days || interval.months != months)
            return fail_range(results.function, err);
        ((Interval *)results.data)[i] = interval;
    }
    return OK;
}

static Status finish_moments(Results results, Error *err) {
    AggregateKind kind = results.function->kind;
    const double *counts = results.lanes[0], *squares = results.lanes[2];
    bool sample = kind == AGGREGATE_VAR_SAMP || kind == AGGREGATE_STDDEV_SAMP;
    bool root = kind == AGGREGATE_STDDEV_POP || kind == AGGREGATE_STDDEV_SAMP;
    for (uint32_t i = 0; i < results.count; i++) {
        uint32_t group = results.groups[i];
        if (isinf(squares[group])) return fail_range(results.function, err);
        double freedom = counts[group] - sample;
        double variance = freedom > 0 ? squares[group] / freedom : 0;
        results.nulls[i] = freedom <= 0;
        ((double *)results.data)[i] = root ? sqrt(variance) : variance;
    }
    return OK;
}

typedef struct {
    double count, sum, squares;
} Moments;

static Moments moments_of(void *const *lanes, uint32_t group) {
    return (Moments){((double *)lanes[0])[group], ((double *)lanes[1])[group],
                     ((double *)lanes[2])[group]};
}

static Status finish_pairs(Results results, Error *err) {
    AggregateKind kind = results.function->kind;
    for (uint32_t i = 0; i < results.count; i++) {
        uint32_t group = results.groups[i];
        Moments y = moments_of(results.lanes, group);
        Moments x = moments_of(results.lanes + MOMENT_LANES, group);
        double products = ((const double *)results.lanes[PRODUCT_LANE])[group];
        if (isinf(y.squares) || isinf(x.squares) || isinf(products))
            return fail_range(results.function, err);
        double divisor = kind == AGGREGATE_COVAR_POP    ? x.count
                         : kind == AGGREGATE_COVAR_SAMP ? fmax(x.count - 1, 0)
                         : kind == AGGREGATE_CORR       ? sqrt(x.squares) * sqrt(y.squares)
                                                        : x.squares;
        double result = divisor == 0 ? 0 : products / divisor;
        if (kind == AGGREGATE_CORR && fabs(result) > 1) result = copysign(1, result);
        if (kind == AGGREGATE_REGR_INTERCEPT && divisor != 0)
            result = (y.sum - x.sum * result) / x.count;
        results.nulls[i] = divisor == 0;
        ((double *)results.data)[i] = result;
    }
    return OK;
}

static void finish_words(Results results, size_t width) {
    const int64_t *words = results.lanes[0];
    for (uint32_t i = 0; i < results.count; i++) {
        int64_t word = words[results.groups[i]];
        if (width == 8)
            ((int64_t *)results.data)[i] = word;
        else if (width == 4)
            ((int32_t *)results.data)[i] = (int32_t)word;
        else
            ((uint8_t *)results.data)[i] = word == 1;
    }
}

static void finish_values(Results results) {
    for (uint32_t i = 0; i < results.count; i++) {
        ((Text *)results.data)[i] = ((const Text *)results.lanes[0])[results.groups[i]];
        results.nulls[i] = !((const uint8_t *)results.lanes[1])[results.groups[i]];
    }
}

Status aggregate_function_result(const AggregateFunction *function, const States *states,
                                 const uint32_t *groups, uint32_t count, const VectorSpace *space,
                                 Vector *out, Error *err) {
    Results results = {
        function, &states->lanes[function->lane], NULL, groups, count, space->data, space->nulls};
    if (function->count_lane >= 0) {
        results.counts = states->lanes[function->count_lane];
        for (uint32_t i = 0; i < count; i++) space->nulls[i] = results.counts[groups[i]] == 0;
    }
    *out = (Vector){.data = space->data, .nulls = function->never_null ? NULL : space->nulls};
    switch (function->accumulator) {
    case ACCUMULATE_SUM_INTEGER:
    case ACCUMULATE_SUM_WIDE: return finish_exact(results, err);
    case ACCUMULATE_SUM_DOUBLE: return finish_doubles(results, err);
    case ACCUMULATE_SUM_INTERVAL: return finish_intervals(results, err);
    case ACCUMULATE_MOMENTS: return finish_moments(results, err);
    case ACCUMULATE_PAIRS: return finish_pairs(results, err);
    case ACCUMULATE_MIN_VALUE:
    case ACCUMULATE_MAX_VALUE:
    case ACCUMULATE_ANY_VALUE: finish_values(results); return OK;
    default: finish_words(results, type_width(function->type)); return OK;
    }
}

static ColumnFacts facts_of_sum(ColumnFacts values, uint64_t row_count) {
    ColumnFacts sums = {0};
    sums.has_range = values.has_range &&
                     !__builtin_mul_overflow(MIN(values.min, 0), row_count, &sums.min) &&
                     !__builtin_mul_overflow(MAX(values.max, 0), row_count, &sums.max);
    return sums;
}

ColumnFacts aggregate_function_facts(const AggregateFunction *function, uint64_t row_count) {
    ColumnFacts facts = {0};
    if (function->accumulator == ACCUMULATE_COUNT)
        facts = (ColumnFacts){.has_range = true, .max = (int64_t)row_count};
    else if (function->kind == AGGREGATE_SUM)
        facts = facts_of_sum(function->argument.facts, row_count);
    else if (function->accumulator == choice_of(function->kind, function->argument.type))
        facts = function->argument.facts;
    facts.never_null = function->never_null;
    return facts;
}
