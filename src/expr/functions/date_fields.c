/* Reading, truncating to and counting the fields of dates, times and intervals. The field's name
 * is the first argument. */
#include "column/numeric.h"
#include "expr/functions/batch.h"
#include "expr/functions/characters.h"
#include "expr/functions/moment.h"

typedef enum {
    FIELD_MICROSECOND,
    FIELD_MILLISECOND,
    FIELD_SECOND,
    FIELD_MINUTE,
    FIELD_HOUR,
    FIELD_DAY,
    FIELD_WEEK,
    FIELD_MONTH,
    FIELD_QUARTER,
    FIELD_YEAR,
    FIELD_DECADE,
    FIELD_CENTURY,
    FIELD_MILLENNIUM,
    FIELD_DOW,
    FIELD_ISODOW,
    FIELD_DOY,
    FIELD_ISOYEAR,
    FIELD_EPOCH,
} FieldId;

typedef struct {
    const char *names[3];  /* each may also take a plural s */
    uint8_t digits, scale; /* of its value in a timestamp */
    /* Its length, in one of the two, if it is a unit. */
    int64_t micros;
    int32_t months;
} Field;

static const Field FIELDS[] = {
    [FIELD_MICROSECOND] = {{"microsecond", "us"}, 8, 0, 1, 0},
    [FIELD_MILLISECOND] = {{"millisecond", "ms"}, 8, 3, 1000, 0},
    [FIELD_SECOND] = {{"second", "sec", "s"}, 8, 6, MICROS_PER_SECOND, 0},
    [FIELD_MINUTE] = {{"minute", "min", "m"}, 2, 0, MICROS_PER_MINUTE, 0},
    [FIELD_HOUR] = {{"hour", "hr", "h"}, 2, 0, MICROS_PER_HOUR, 0},
    [FIELD_DAY] = {{"day", "d"}, 2, 0, MICROS_PER_DAY, 0},
    [FIELD_WEEK] = {{"week", "w"}, 2, 0, DAYS_PER_WEEK *MICROS_PER_DAY, 0},
    [FIELD_MONTH] = {{"month", "mon"}, 2, 0, 0, 1},
    [FIELD_QUARTER] = {{"quarter", "qtr"}, 1, 0, 0, 3},
    [FIELD_YEAR] = {{"year", "yr", "y"}, 7, 0, 0, 12},
    [FIELD_DECADE] = {{"decade"}, 6, 0, 0, 120},
    [FIELD_CENTURY] = {{"century", "centuries"}, 5, 0, 0, 1200},
    [FIELD_MILLENNIUM] = {{"millennium", "millennia"}, 4, 0, 0, 12000},
    [FIELD_DOW] = {{"dow", "dayofweek"}, 1, 0, 0, 0},
    [FIELD_ISODOW] = {{"isodow"}, 1, 0, 0, 0},
    [FIELD_DOY] = {{"doy", "dayofyear"}, 3, 0, 0, 0},
    [FIELD_ISOYEAR] = {{"isoyear"}, 7, 0, 0, 0},
    [FIELD_EPOCH] = {{"epoch"}, 24, 6, 0, 0},
};

static bool is_named(const Field *field, Cursor name) {
    for (size_t i = 0; i < COUNT_OF(field->names) && field->names[i]; i++)
        if (cursor_is_word(name, field->names[i])) return true;
    return false;
}

static Status find_field(Cursor name, FieldId *out, Error *err) {
    bool is_plural = !cursor_done(&name) && to_lower(name.end[-1]) == 's';
    for (*out = 0; *out < COUNT_OF(FIELDS); ++*out)
        if (is_named(&FIELDS[*out], name) ||
            (is_plural && is_named(&FIELDS[*out], (Cursor){name.at, name.end - 1})))
            return OK;
    error_fill(err, STATE_BAD_ARGUMENT, "unit \"%.*s\" not recognized", QUOTED(name));
    return FAIL_HINT(err, "The usual ones are year, quarter, month, week, day, hour, minute, "
                          "second, dow, doy and epoch.");
}

static Status check_field(const Function *function, FieldId field, Type type, Error *err) {
    bool is_unit = field <= FIELD_MILLENNIUM, is_read = strcmp(function->name, "date_part") == 0;
    bool is_supported = type.id == TYPE_TIME       ? field <= FIELD_HOUR
                        : type.id == TYPE_INTERVAL ? is_unit && field != FIELD_WEEK
                                                   : is_unit || is_read;
    if (is_supported || (is_read && field == FIELD_EPOCH)) return OK;
    return FAIL(err, STATE_NOT_SUPPORTED, "unit \"%s\" not supported by %s for type %s",
                FIELDS[field].names[0], function->name, type_name(type).text);
}

static Status constant_field(const Function *function, const Expr *const *args, FieldId *out,
                             Error *err) {
    TRY(find_field(text_cursor(&args[0]->constant.as.text), out, err));
    return check_field(function, *out, args[1]->type, err);
}

/* The state is the field, if that is a constant. */
static Status prepare_field(Call *call) {
    if (!expr_is_known_constant(call->expr->args[0])) return OK;
    FieldId *field;
    TRY(ALLOC(call->arena, field, 1, call->err));
    call->state = field;
    return constant_field(call->function, call->expr->args, field, call->err);
}

static ALWAYS_INLINE Status arg_field(Call *call, FieldId *out) {
    if (LIKELY(call->state)) {
        *out = *(const FieldId *)call->state;
        return OK;
    }
    TRY(find_field(arg_cursor(call, 0), out, call->err));
    return check_field(call->function, *out, arg_type(call, 1), call->err);
}

static Status bind_unit(Binding *binding) {
    FieldId field;
    if (!expr_is_known_constant(binding->args[0])) return OK;
    return constant_field(binding->function, binding->args, &field, binding->err);
}

static Status bind_date_part(Binding *binding) {
    enum { INTERVAL_DIGITS = 10, DATE_EPOCH_DIGITS = 15 };
    FieldId field = FIELD_EPOCH;
    bool is_constant = expr_is_known_constant(binding->args[0]);
    if (is_constant) TRY(constant_field(binding->function, binding->args, &field, binding->err));
    TypeId source = binding->args[1]->type.id;
    binding->type =
        type_numeric(MAX(FIELDS[field].digits, source == TYPE_INTERVAL ? INTERVAL_DIGITS : 0),
                     FIELDS[field].scale);
    if (is_constant && field == FIELD_EPOCH && source == TYPE_DATE)
        binding->type = type_numeric(DATE_EPOCH_DIGITS, 0);
    return OK;
}

static int64_t clock_field(FieldId field, int64_t micros) {
    if (field == FIELD_HOUR) return micros / MICROS_PER_HOUR;
    return field == FIELD_MINUTE ? micros % MICROS_PER_HOUR / MICROS_PER_MINUTE
                                 : micros % MICROS_PER_MINUTE;
}

static int32_t calendar_field(FieldId field, int32_t days) {
    switch (field) {
    case FIELD_WEEK: return iso_week(days);
    case FIELD_DOW: return (days_since_monday(days) + 1) % DAYS_PER_WEEK;
    case FIELD_ISODOW: return days_since_monday(days) + 1;
    case FIELD_DOY: return day_of_year(days);
    case FIELD_ISOYEAR: return count_in_era(iso_year(days), 1);
    default: break;
    }
    CivilDate date = calendar_from_days(days);
    switch (field) {
    case FIELD_DAY: return date.day;
    case FIELD_MONTH: return date.month;
    case FIELD_QUARTER: return (date.month + 2) / 3;
    case FIELD_YEAR: return count_in_era(date.year, 1);
    case FIELD_DECADE: return (int32_t)floor_divide(date.year, 10);
    default: return count_in_era(date.year, FIELDS[field].months / MONTHS_PER_YEAR);
    }
}

static Int128 interval_field(FieldId field, Interval span) {
    switch (field) {
    case FIELD_DAY: return span.days;
    case FIELD_MONTH: return span.months % MONTHS_PER_YEAR;
    case FIELD_QUARTER: return span.months % MONTHS_PER_YEAR / 3 + 1;
    /* A year counts as 365.25 days, which is 5.25 more than its months. */
    case FIELD_EPOCH:
        return interval_span(span) +
               (Int128)(span.months / MONTHS_PER_YEAR) * (21 * MICROS_PER_DAY / 4);
    default:
        return field <= FIELD_HOUR ? clock_field(field, span.micros)
                                   : span.months / FIELDS[field].months;
    }
}

static Status date_part(Call *call) {
    FieldId field;
    TRY(arg_field(call, &field));
    Int128 held;
    if (arg_type(call, 1).id == TYPE_INTERVAL) {
        held = interval_field(field, arg_interval(call, 1));
    } else {
        Moment moment = arg_moment(call, 1);
        held = field == FIELD_EPOCH  ? (Int128)moment.days * MICROS_PER_DAY + moment.micros
               : field <= FIELD_HOUR ? clock_field(field, moment.micros)
                                     : calendar_field(field, moment.days);
    }
    int shift = call->expr->type.scale - FIELDS[field].scale;
    if (shift) held = shift < 0 ? held / numeric_power(-shift) : held * numeric_power(shift);
    /* The type was chosen to hold any value of the field. */
    return call->out_width == sizeof held ? give_bytes(call, &held, sizeof held)
                                          : give_int64(call, (int64_t)held);
}

static const int64_t *batch_days(Call *call) {
    bool is_date = arg_type(call, 1).id == TYPE_DATE;
    return batch_divide(call, batch_arg(call, 1), is_date ? 1 : MICROS_PER_DAY, ROUND_DOWN);
}

static bool date_part_batch(Call *call) {
    if (call->state == NULL) return false;
    FieldId field = *(const FieldId *)call->state;
    if (field != FIELD_YEAR && field != FIELD_MONTH && field != FIELD_DAY) return false;
    DateField wanted = field == FIELD_YEAR    ? DATE_YEAR
                       : field == FIELD_MONTH ? DATE_MONTH
                                              : DATE_DAY;
    return batch_give(call, batch_date_field(call, batch_days(call), wanted));
}

static Range date_part_range(const Expr *call, const Schema *input) {
    FieldId field;
    Error ignored;
    if (!expr_is_known_constant(call->args[0]) ||
        constant_field(call->function, call->args, &field, &ignored) != OK || field != FIELD_YEAR)
        return type_range(call->type);
    Range held = expr_range(call->args[1], input);
    int64_t per_day = call->args[1]->type.id == TYPE_DATE ? 1 : MICROS_PER_DAY;
    return (Range){calendar_field(field, (int32_t)floor_divide_wide(held.min, per_day)),
                   calendar_field(field, (int32_t)floor_divide_wide(held.max, per_day))};
}

/* Units are numbered in order of time; these are where unit 0 begins. Weeks start on Mondays, and
 * centuries and millennia in their year 1. */
static int64_t first_micros(FieldId unit) { return unit == FIELD_WEEK ? -3 * MICROS_PER_DAY : 0; }
static int64_t first_month(FieldId unit) { return unit >= FIELD_CENTURY ? MONTHS_PER_YEAR : 0; }

static int64_t unit_number(FieldId unit, int64_t micros) {
    if (FIELDS[unit].micros)
        return (int64_t)floor_divide_wide((Int128)micros - first_micros(unit), FIELDS[unit].micros);
    CivilDate date = calendar_from_days((int32_t)floor_divide(micros, MICROS_PER_DAY));
    return floor_divide((int64_t)date.year * MONTHS_PER_YEAR + date.month - 1 - first_month(unit),
                        FIELDS[unit].months);
}

static Status truncate_timestamp(Call *call) {
    FieldId unit;
    TRY(arg_field(call, &unit));
    int64_t number = unit_number(unit, arg_int64(call, 1));
    if (FIELDS[unit].micros)
        return give_timestamp(call, 0, (Int128)number * FIELDS[unit].micros + first_micros(unit));
    int64_t months = number * FIELDS[unit].months + first_month(unit);
    CivilDate first = {(int32_t)floor_divide(months, MONTHS_PER_YEAR),
                       (int32_t)floor_modulo(months, MONTHS_PER_YEAR) + 1, 1};
    return give_timestamp(call, calendar_to_days(first), 0);
}

static bool truncate_batch(Call *call) {
    if (call->state == NULL) return false;
    FieldId unit = *(const FieldId *)call->state;
    if (unit == FIELD_MONTH) {
        const int64_t *days = batch_days(call);
        const int64_t *eves = batch_subtract(call, days, batch_date_field(call, days, DATE_DAY));
        return batch_give(call, batch_affine(call, eves, MICROS_PER_DAY, MICROS_PER_DAY));
    }
    if (FIELDS[unit].micros == 0) return false;
    const int64_t *since_first = batch_affine(call, batch_arg(call, 1), 1, -first_micros(unit));
    const int64_t *numbers = batch_divide(call, since_first, FIELDS[unit].micros, ROUND_DOWN);
    return batch_give(call, batch_affine(call, numbers, FIELDS[unit].micros, first_micros(unit)));
}

static Status truncate_interval(Call *call) {
    FieldId unit;
    TRY(arg_field(call, &unit));
    Interval span = arg_interval(call, 1);
    if (FIELDS[unit].months)
        return give_interval(call,
                             (Interval){.months = span.months - span.months % FIELDS[unit].months});
    span.micros = unit == FIELD_DAY ? 0 : span.micros - span.micros % FIELDS[unit].micros;
    return give_interval(call, span);
}

/* How many borders between units lie from the first moment to the second. */
static Status date_diff(Call *call) {
    FieldId unit;
    TRY(arg_field(call, &unit));
    return give_held(call, (Int128)unit_number(unit, arg_int64(call, 2)) -
                               unit_number(unit, arg_int64(call, 1)));
}

static Status bind_days_between(Binding *binding) {
    for (int i = 0; i < 2; i++) TRY(binding_cast(binding, i, type_of(TYPE_DATE)));
    return binding_replace(binding, "-", binding->args, 2);
}

/* `year(x)` and its like: the field of the function's name, as a whole number. */
static Status bind_field_function(Binding *binding) {
    const char *name = binding->function->name;
    const Expr *args[] = {NULL, binding->args[0]};
    TRY(expr_constant(binding->arena, value_text(name, strlen(name)), &args[0], binding->err));
    TRY(binding_replace(binding, "date_part", args, 2));
    args[0] = binding->replacement;
    if (args[0]->type.scale) TRY(binding_replace(binding, "trunc", args, 1));
    return expr_cast(binding->arena, binding->replacement, type_of(TYPE_BIGINT), CAST_EXPLICIT,
                     &binding->replacement, binding->err);
}

#define PART_OF(param)                                                                             \
    "date_part", {PARAM_TEXT, param}, .row = date_part, .risk = RISK_FIRST,                        \
                                      .bind = bind_date_part, .prepare = prepare_field
#define BY_UNIT .bind = bind_unit, .prepare = prepare_field
#define FIELD_FUNCTION(name)                                                                       \
    { name, {PARAM_ANY}, .bind = bind_field_function }

const Function DATE_FIELD_FUNCTIONS[] = {
    {PART_OF(PARAM_TIMESTAMP), .range = date_part_range, .batch = date_part_batch},
    {PART_OF(PARAM_DATE), .range = date_part_range, .batch = date_part_batch},
    {PART_OF(PARAM_TIME)},
    {PART_OF(PARAM_INTERVAL)},
    {"date_trunc",
     {PARAM_TEXT, PARAM_TIMESTAMP},
     TYPE_TIMESTAMP,
     truncate_timestamp,
     BY_UNIT,
     .batch = truncate_batch},
    {"date_trunc", {PARAM_TEXT, PARAM_INTERVAL}, TYPE_INTERVAL, truncate_interval, BY_UNIT},
    {"date_diff", {PARAM_TEXT, PARAM_TIMESTAMP, PARAM_TIMESTAMP}, TYPE_BIGINT, date_diff, BY_UNIT},
    {"date_diff", {PARAM_TIMESTAMP, PARAM_TIMESTAMP}, .bind = bind_days_between},
    FIELD_FUNCTION("year"),
    FIELD_FUNCTION("quarter"),
    FIELD_FUNCTION("month"),
    FIELD_FUNCTION("week"),
    FIELD_FUNCTION("day"),
    FIELD_FUNCTION("dayofyear"),
    FIELD_FUNCTION("isodow"),
    FIELD_FUNCTION("hour"),
    FIELD_FUNCTION("minute"),
    FIELD_FUNCTION("second"),
    {0},
};
