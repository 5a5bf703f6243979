#include "format/json/syntax.h"

#include <utf8proc.h>

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_BITS = 10, UNIT_BYTES = 6 };

static const char ESCAPE_LETTERS[] = "\"\\/bfnrt", ESCAPED[] = "\"\\/\b\f\n\r\t";

const char *json_fail(JsonSyntax *syntax, const char *at, const char *fault) {
    syntax->fault = fault;
    syntax->fault_at = at;
    return NULL;
}

/* The value of `\uXXXX`, or -1. */
static int32_t read_unit(const char *at) {
    if (at[0] != '\\' || at[1] != 'u') return -1;
    int32_t unit = 0;
    for (int i = 2; i < UNIT_BYTES; i++) {
        char c = to_lower(at[i]);
        if (!is_digit(c) && (c < 'a' || c > 'f')) return -1;
        unit = unit * 16 + (is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    return unit;
}

static bool is_surrogate(int32_t unit, int32_t kind) {
    return unit >= kind && unit < kind + (1 << SURROGATE_BITS);
}

/* Steps over one escape and gives its character, or -1. */
static int32_t take_escape(const char **at) {
    const char *letter = memchr(ESCAPE_LETTERS, (*at)[1], sizeof ESCAPE_LETTERS - 1);
    if (letter) {
        *at += 2;
        return ESCAPED[letter - ESCAPE_LETTERS];
    }
    int32_t unit = read_unit(*at);
    if (unit < 0 || is_surrogate(unit, LOW_SURROGATE)) return -1;
    *at += UNIT_BYTES;
    if (!is_surrogate(unit, HIGH_SURROGATE)) return unit;
    int32_t low = read_unit(*at);
    if (!is_surrogate(low, LOW_SURROGATE)) return -1;
    *at += UNIT_BYTES;
    return 0x10000 + ((unit - HIGH_SURROGATE) << SURROGATE_BITS) + (low - LOW_SURROGATE);
}

const char *json_skip_escape(JsonSyntax *syntax, const char *at) {
    if (*at != '\\')
        return json_fail(syntax, at, "a string never closes, or holds a control character");
    syntax->has_escapes = true;
    const char *end = at;
    if (take_escape(&end) >= 0) return end;
    return json_fail(syntax, at,
                     read_unit(at) < 0 ? "a string has a bad escape"
                                       : "a string has half of a surrogate pair");
}

size_t json_unescape(Cursor inside, char *out) {
    char *end = out;
    while (inside.at < inside.end) {
        if (*inside.at == '\\')
            end += utf8proc_encode_char(take_escape(&inside.at), (utf8proc_uint8_t *)end);
        else
            *end++ = *inside.at++;
    }
    return (size_t)(end - out);
}

static const char *skip_digits(const char *at) {
    if (!is_digit(*at)) return NULL;
    while (is_digit(*at)) at++;
    return at;
}

static const char *skip_scalar(JsonSyntax *syntax, const char *start) {
    static const char *const words[] = {"null", "true", "false", "NaN", "Infinity", "-Infinity"};
    const char *at = start + (*start == '-');
    if (!is_digit(*at)) {
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (*start == *words[i] && strncmp(start, words[i], strlen(words[i])) == 0)
                return start + strlen(words[i]);
        return json_fail(syntax, start, "expected a value");
    }
    at = *at == '0' ? at + 1 : skip_digits(at);
    if (*at == '.') at = skip_digits(at + 1);
    if (at && to_lower(*at) == 'e') at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at && !is_digit(*at) ? at : json_fail(syntax, start, "a number is malformed");
}

const char *json_skip_key(JsonSyntax *syntax, const char *at, Cursor *inside) {
    if (*at != '"') return json_fail(syntax, at, "expected a key in double quotes");
    const char *end = json_skip_string(syntax, at);
    if (!end) return NULL;
    *inside = (Cursor){at + 1, end - 1};
    end = json_skip_spaces(syntax, end);
    return *end == ':' ? json_skip_spaces(syntax, end + 1) : json_fail(syntax, end, "expected ':'");
}

static const char *skip_members(JsonSyntax *syntax, const char *at, int depth) {
    if (depth >= JSON_MAX_DEPTH) return json_fail(syntax, at, "values nest over 1000 levels deep");
    char closer = *at == '{' ? '}' : ']';
    at = json_skip_spaces(syntax, at + 1);
    if (*at == closer) return at + 1;
    for (Cursor key;; at = json_skip_spaces(syntax, at + 1)) {
        if (closer == '}' && !(at = json_skip_key(syntax, at, &key))) return NULL;
        if (!(at = json_skip_value(syntax, at, depth + 1))) return NULL;
        at = json_skip_spaces(syntax, at);
        if (*at == closer) return at + 1;
        if (*at != ',')
            return json_fail(syntax, at,
                             closer == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
    }
}

const char *json_skip_value(JsonSyntax *syntax, const char *at, int depth) {
    if (*at == '"') return json_skip_string(syntax, at);
    return *at == '{' || *at == '[' ? skip_members(syntax, at, depth) : skip_scalar(syntax, at);
}
