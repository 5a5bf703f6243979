#include "column/spelling/decimal.h"

#include "column/numeric.h"

bool decimal_scan(Cursor text, DecimalText *out) {
    *out = (DecimalText){.negative = cursor_take_sign(&text)};
    out->whole = cursor_take_digits(&text);
    out->has_point = cursor_take(&text, '.');
    out->fraction = cursor_take_digits(&text);
    if (decimal_digit_count(out) == 0) return false;
    while (cursor_take(&out->whole, '0')) continue;
    out->has_exponent = cursor_take(&text, 'e') || cursor_take(&text, 'E');
    if (out->has_exponent) {
        bool negative = cursor_take_sign(&text);
        if (cursor_take_number(&text, &out->exponent) == 0) return false;
        if (negative) out->exponent = -out->exponent;
    }
    return cursor_done(&text);
}

int64_t decimal_first_significant(const DecimalText *number) {
    int64_t first = 0, count = decimal_digit_count(number);
    while (first < count && decimal_digit(number, first) == 0) first++;
    return first;
}

bool decimal_to_scaled(const DecimalText *number, int precision, int scale, Int128 *out) {
    int64_t first = decimal_first_significant(number), count = decimal_digit_count(number);
    int64_t kept = (int64_t)cursor_length(number->whole) + number->exponent + scale;
    *out = 0;
    if (first == count || kept < first) return true;
    if (kept - first > precision) return false;
    Int128 held = 0;
    for (int64_t i = first; i < MIN(kept, count); i++) held = held * 10 + decimal_digit(number, i);
    if (kept > count) held *= numeric_power((int)(kept - count));
    if (kept < count && decimal_digit(number, kept) >= 5 && ++held == numeric_power(precision))
        return false;
    *out = number->negative ? -held : held;
    return true;
}

static char *write_magnitude(char *out, UInt128 magnitude) {
    if (magnitude <= UINT64_MAX) return digits_write(out, (uint64_t)magnitude);
    const uint64_t power = DIGITS_PER_WORD_POWER;
    uint64_t low = (uint64_t)(magnitude % (power * power));
    out = write_magnitude(out, magnitude / (power * power));
    out = digits_write_padded(out, (uint32_t)(low / power), 8);
    return digits_write_padded(out, (uint32_t)(low % power), 8);
}

char *decimal_write(char *out, Int128 held, int scale) {
    if (held < 0) *out++ = '-';
    UInt128 magnitude = held < 0 ? -(UInt128)held : (UInt128)held;
    if (scale == 0) return write_magnitude(out, magnitude);
    UInt128 one = (UInt128)numeric_power(scale);
    UInt128 whole = (magnitude | one) >> 64 ? magnitude / one : (uint64_t)magnitude / (uint64_t)one;
    char *point = write_magnitude(out, whole);
    /* A leading 1 keeps the fraction's zeros, and the point then takes its place. */
    out = write_magnitude(point, magnitude - whole * one + one);
    *point = '.';
    return out;
}
