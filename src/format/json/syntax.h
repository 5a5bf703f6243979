/* syntax.h: steps over JSON values, and checks them.
 *
 * The text must end in a zero byte, after which 64 more may be read. A step returns the place
 * after what it stepped over, or NULL once it has noted a fault. */
#pragma once
#include "column/spelling/cursor.h"
#include "kernel/byte_vector.h"

enum { JSON_MAX_DEPTH = 1000 };

typedef struct {
    bool is_one_line; /* a line feed is not a space */
    bool has_escapes; /* set when a string has one */
    const char *fault, *fault_at;
} JsonSyntax;

const char *json_fail(JsonSyntax *syntax, const char *at, const char *fault);

static ALWAYS_INLINE const char *json_skip_spaces(const JsonSyntax *syntax, const char *at) {
    while (UNLIKELY((uint8_t)*at <= ' ') &&
           (*at == ' ' || *at == '\t' || *at == '\r' || (*at == '\n' && !syntax->is_one_line)))
        at++;
    return at;
}

/* The bytes that a string cannot hold as they are. */
static ALWAYS_INLINE uint64_t json_special_bytes(const char *at) {
    ByteVector bytes = byte_vector_load(at);
    return byte_vector_equal(bytes, '"') | byte_vector_equal(bytes, '\\') |
           (byte_vector_below(bytes, ' ') & ~byte_vector_below(bytes, 0));
}

/* From a backslash or a control character inside a string. */
const char *json_skip_escape(JsonSyntax *syntax, const char *at);

/* From its opening quote. */
static ALWAYS_INLINE const char *json_skip_string(JsonSyntax *syntax, const char *at) {
    for (at++; at;) {
        uint64_t special = json_special_bytes(at);
        if (!special) {
            at += sizeof(ByteVector);
            continue;
        }
        at += __builtin_ctzll(special);
        if (LIKELY(*at == '"')) return at + 1;
        at = json_skip_escape(syntax, at);
    }
    return NULL;
}

/* A key, its colon, and the spaces after that. */
const char *json_skip_key(JsonSyntax *syntax, const char *at, Cursor *inside);

/* Any value. `NaN` and `Infinity`, which Python writes, count as numbers. */
const char *json_skip_value(JsonSyntax *syntax, const char *at, int depth);

/* The same, but quick for a number such as `12` or `-0.5`. */
static ALWAYS_INLINE const char *json_skip_number(JsonSyntax *syntax, const char *at) {
    const char *digits = at + (*at == '-');
    ByteVector bytes = byte_vector_load(digits);
    uint64_t others = ~(byte_vector_below(bytes, '9' + 1) & ~byte_vector_below(bytes, '0'));
    int whole = __builtin_ctzll(others | UINT64_C(1) << 63), end = whole;
    if (digits[whole] == '.') end = __builtin_ctzll((others & (others - 1)) | UINT64_C(1) << 63);
    bool is_plain = whole > 0 && end != whole + 1 && (*digits != '0' || whole == 1) &&
                    (digits[end] == ',' || digits[end] == '}');
    return LIKELY(is_plain) ? digits + end : json_skip_value(syntax, at, 1);
}

/* Copies the inside of a checked string without its escapes, and returns the length, which is no
 * greater. */
size_t json_unescape(Cursor inside, char *out);
