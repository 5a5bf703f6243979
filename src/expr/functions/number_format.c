/* Numbers to and from text by PostgreSQL's templates, such as `FM9,999.00`. */
#include "column/numeric.h"
#include "column/spelling/decimal.h"
#include "expr/functions/characters.h"

typedef enum {
    MARK_LITERAL,
    MARK_NINE,
    MARK_ZERO,
    MARK_POINT,
    MARK_GROUP,
    MARK_CURRENCY,
    MARK_FILL,
    MARK_SIGN,
    MARK_MINUS,
    MARK_PLUS,
    MARK_EITHER_SIGN,
    MARK_BRACKETS,
    MARK_UNSUPPORTED,
} Mark;

static const struct {
    const char *code;
    Mark mark;
} CODES[] = {
    {"9", MARK_NINE},         {"0", MARK_ZERO},           {".", MARK_POINT},
    {"d", MARK_POINT},        {",", MARK_GROUP},          {"g", MARK_GROUP},
    {"l", MARK_CURRENCY},     {"fm", MARK_FILL},          {"sg", MARK_EITHER_SIGN},
    {"s", MARK_SIGN},         {"mi", MARK_MINUS},         {"pl", MARK_PLUS},
    {"pr", MARK_BRACKETS},    {"eeee", MARK_UNSUPPORTED}, {"rn", MARK_UNSUPPORTED},
    {"th", MARK_UNSUPPORTED}, {"v", MARK_UNSUPPORTED},
};

/* Steps over one code or literal, and leaves its text in `*source`. */
static Mark take_mark(Cursor *template, Cursor *source) {
    if (cursor_take(template, '"')) {
        source->at = template->at;
        while (!cursor_done(template) && *template->at != '"') template->at++;
        source->end = template->at;
        cursor_take(template, '"');
        return MARK_LITERAL;
    }
    for (size_t i = 0; i < COUNT_OF(CODES); i++) {
        *source = (Cursor){template->at,
                           template->at + MIN(strlen(CODES[i].code), cursor_length(*template))};
        if (!cursor_is_word(*source, CODES[i].code)) continue;
        template->at = source->end;
        return CODES[i].mark;
    }
    *source = take_character(template);
    return MARK_LITERAL;
}

/* Digits are numbered from 0, through the whole part and on into the fraction. */
typedef struct {
    int whole, fraction;
    int first_zero, last_zero; /* the digits written as `0`; INT32_MAX and -1 if none is */
    bool is_filled;            /* FM: no padding */
    bool has_own_sign;         /* the sign has a fixed place */
    bool has_leading_sign, has_brackets;
} Layout;

static Status read_layout(Cursor template, Layout *layout, Error *err) {
    *layout = (Layout){.first_zero = INT32_MAX, .last_zero = -1};
    for (bool has_point = false; !cursor_done(&template);) {
        Cursor source;
        Mark mark = take_mark(&template, &source);
        int place = layout->whole + layout->fraction;
        if (mark == MARK_UNSUPPORTED)
            return FAIL(err, STATE_NOT_SUPPORTED,
                        "\"%.*s\" is not supported in a number's template", QUOTED(source));
        if (mark == MARK_POINT && has_point)
            return FAIL(err, STATE_SYNTAX, "multiple decimal points");
        if (mark == MARK_ZERO) {
            layout->first_zero = MIN(layout->first_zero, place);
            layout->last_zero = place;
        }
        if (mark == MARK_NINE || mark == MARK_ZERO)
            ++*(has_point ? &layout->fraction : &layout->whole);
        has_point |= mark == MARK_POINT;
        layout->is_filled |= mark == MARK_FILL;
        layout->has_brackets |= mark == MARK_BRACKETS;
        layout->has_leading_sign |= mark == MARK_SIGN && place == 0;
        layout->has_own_sign |=
            mark == MARK_MINUS || mark == MARK_EITHER_SIGN || (mark == MARK_SIGN && place > 0);
    }
    return OK;
}

/* A number rounded to a layout. */
typedef struct {
    Layout layout;
    char *digits;
    int first_shown, last_shown;
    bool is_negative, is_sign_written;
} Figure;

static void show_overflow(Figure *figure) {
    int count = figure->layout.whole + figure->layout.fraction;
    memset(figure->digits, '#', (size_t)count);
    figure->first_shown = 0;
    figure->last_shown = count - 1;
}

static int digit_or_zero(const DecimalText *number, int64_t index) {
    return index >= 0 && index < decimal_digit_count(number) ? decimal_digit(number, index) : 0;
}

static void round_figure(Figure *figure, const DecimalText *number) {
    const Layout *layout = &figure->layout;
    int count = layout->whole + layout->fraction, first = count, last = -1;
    int64_t offset = (int64_t)cursor_length(number->whole) + number->exponent - layout->whole;
    int carry = digit_or_zero(number, offset + count) >= 5;
    for (int i = count - 1; i >= 0; i--) {
        int digit = digit_or_zero(number, offset + i) + carry;
        carry = digit / 10;
        figure->digits[i] = (char)('0' + digit % 10);
        if (digit % 10) first = i;
        if (digit % 10 && last < 0) last = i;
    }
    int64_t significant = decimal_first_significant(number);
    figure->is_negative = number->negative;
    if (carry || (significant < offset && significant < decimal_digit_count(number))) {
        show_overflow(figure);
        return;
    }
    figure->is_negative &= last >= 0;
    figure->last_shown = layout->is_filled ? MAX(last, layout->last_zero) : count - 1;
    /* A lone zero before the point is shown only if no digit follows. */
    int latest = layout->whole - (figure->last_shown < layout->whole);
    figure->first_shown = MIN(MIN(first, layout->first_zero), latest);
}

static Status append_or_pad(Call *call, const Figure *figure, char symbol) {
    return symbol == ' ' && figure->layout.is_filled ? OK : call_append(call, &symbol, 1);
}

/* Unless it has a place of its own, the sign stands just before the first digit shown. */
static Status append_floating_sign(Call *call, Figure *figure) {
    const Layout *layout = &figure->layout;
    if (figure->is_sign_written || layout->has_own_sign) return OK;
    figure->is_sign_written = true;
    if (figure->is_negative) return call_append(call, layout->has_brackets ? "<" : "-", 1);
    return append_or_pad(call, figure, layout->has_leading_sign ? '+' : ' ');
}

static Status append_mark(Call *call, Figure *figure, Mark mark, int *place) {
    bool is_negative = figure->is_negative;
    switch (mark) {
    case MARK_NINE:
    case MARK_ZERO: {
        int at = (*place)++;
        if (at < figure->first_shown) return append_or_pad(call, figure, ' ');
        if (at >= figure->layout.whole && at > figure->last_shown) return OK;
        TRY(append_floating_sign(call, figure));
        return call_append(call, &figure->digits[at], 1);
    }
    case MARK_POINT: TRY(append_floating_sign(call, figure)); return call_append(call, ".", 1);
    case MARK_GROUP: return append_or_pad(call, figure, *place > figure->first_shown ? ',' : ' ');
    case MARK_CURRENCY: return call_append(call, " ", 1);
    case MARK_SIGN: return *place ? call_append(call, is_negative ? "-" : "+", 1) : OK;
    case MARK_EITHER_SIGN: return call_append(call, is_negative ? "-" : "+", 1);
    case MARK_MINUS: return append_or_pad(call, figure, is_negative ? '-' : ' ');
    case MARK_PLUS: return append_or_pad(call, figure, is_negative ? ' ' : '+');
    case MARK_BRACKETS: return append_or_pad(call, figure, is_negative ? '>' : ' ');
    default: return OK;
    }
}

static Status to_char(Call *call) {
    Cursor template = arg_cursor(call, 1), source;
    Figure figure = {0};
    TRY(read_layout(template, &figure.layout, call->err));
    TRY(call_reserve(call, cursor_length(template), &figure.digits));
    char spelled[SPELLING_MAX_BYTES];
    size_t length = spelling_format(arg_type(call, 0), arg_at(call, 0), spelled);
    DecimalText number;
    if (decimal_scan((Cursor){spelled, spelled + length}, &number))
        round_figure(&figure, &number);
    else
        show_overflow(&figure);
    TRY(call_start_text(call));
    for (int place = 0; !cursor_done(&template);) {
        Mark mark = take_mark(&template, &source);
        TRY(mark == MARK_LITERAL ? call_append_cursor(call, source)
                                 : append_mark(call, &figure, mark, &place));
    }
    return give_built_text(call);
}

static Status bind_to_number(Binding *binding) {
    if (!expr_is_constant(binding->args[1]))
        return FAIL(
            binding->err, STATE_NOT_SUPPORTED,
            "the template of to_number must be a constant, since it gives the result's scale");
    Layout layout;
    TRY(read_layout(text_cursor(&binding->args[1]->constant.as.text), &layout, binding->err));
    int precision = MIN(layout.whole + layout.fraction, NUMERIC_MAX_DIGITS);
    binding->type = type_numeric(MAX(precision, 1), MIN(layout.fraction, precision));
    return OK;
}

/* Takes the digits, the point and the sign, wherever they stand; surplus decimals are dropped. */
static Status to_number(Call *call) {
    int scale = call->expr->type.scale, decimals = -1;
    bool is_negative = false, has_digits = false;
    Int128 held = 0;
    for (Cursor text = arg_cursor(call, 0); !cursor_done(&text); text.at++) {
        is_negative |= *text.at == '-' || *text.at == '<';
        if (*text.at == '.' && decimals < 0) decimals = 0;
        if (!is_digit(*text.at) || decimals == scale) continue;
        if (!numeric_fits(held, NUMERIC_MAX_DIGITS - 1)) return FAIL_OUT_OF_RANGE(call);
        held = held * 10 + (*text.at - '0');
        decimals += decimals >= 0;
        has_digits = true;
    }
    if (!has_digits)
        return FAIL(call->err, STATE_BAD_TEXT, "invalid input syntax for type numeric: \"%.*s\"",
                    QUOTED(arg_cursor(call, 0)));
    if (__builtin_mul_overflow(held, numeric_power(scale - MAX(decimals, 0)), &held))
        return FAIL_OUT_OF_RANGE(call);
    return give_held(call, is_negative ? -held : held);
}

const Function NUMBER_FORMAT_FUNCTIONS[] = {
    {"to_char", {PARAM_EXACT, PARAM_TEXT}, TYPE_TEXT, to_char, .risk = RISK_OPTIONS},
    {"to_char", {PARAM_FLOAT, PARAM_TEXT}, TYPE_TEXT, to_char, .risk = RISK_OPTIONS},
    {"to_number", {PARAM_TEXT, PARAM_TEXT}, .row = to_number, .bind = bind_to_number},
    {0},
};
