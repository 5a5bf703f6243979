/* What a token stands for: quotes taken off, escapes resolved. */
#include "sql/lexer.h"

#include <utf8proc.h>

/* The inside of an E'...' string. No escape stands for more bytes than it is written with. */
typedef struct {
    const char *at, *end;
    char *out;
} Unescaper;

/* Reads up to `most` digits, and returns how many there were. */
static int read_digits(Unescaper *u, uint32_t base, int most, uint32_t *value) {
    int count = 0;
    for (*value = 0; count < most && u->at < u->end; count++, u->at++) {
        char c = ascii_upper(*u->at);
        uint32_t digit = (uint32_t)(ascii_is_digit(c) ? c - '0' : c >= 'A' ? c - 'A' + 10 : 99);
        if (digit >= base) break;
        *value = *value * base + digit;
    }
    return count;
}

/* Reads uXXXX or UXXXXXXXX. */
static bool read_code_unit(Unescaper *u, uint32_t *code) {
    if (u->at == u->end || ascii_upper(*u->at) != 'U') return false;
    int digits = *u->at++ == 'u' ? 4 : 8;
    return read_digits(u, 16, digits, code) == digits;
}

static bool unescape_unicode(Unescaper *u) {
    uint32_t code, low;
    if (!read_code_unit(u, &code)) return false;
    if (code >= 0xD800 && code < 0xDC00) {
        if (u->at == u->end || *u->at++ != '\\') return false;
        if (!read_code_unit(u, &low) || low < 0xDC00 || low > 0xDFFF) return false;
        code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    if (code > 0x10FFFF || !utf8proc_codepoint_valid((int32_t)code)) return false;
    u->out += utf8proc_encode_char((int32_t)code, (uint8_t *)u->out);
    return true;
}

/* Resolves what follows a backslash. */
static bool unescape_one(Unescaper *u) {
    static const char LETTERS[] = "bfnrtv", CONTROLS[] = "\b\f\n\r\t\v";
    if (ascii_upper(*u->at) == 'U') return unescape_unicode(u);
    uint32_t byte;
    if (!read_digits(u, 8, 3, &byte)) {
        char c = *u->at++;
        const char *letter = strchr(LETTERS, c);
        if (c != 'x' || !read_digits(u, 16, 2, &byte))
            byte = (uint8_t)(letter ? CONTROLS[letter - LETTERS] : c);
    }
    *u->out++ = (char)byte;
    return true;
}

static Status unescape(const char *inside, size_t length, char *out, size_t *out_length,
                       Error *err) {
    Unescaper u = {inside, inside + length, out};
    while (u.at < u.end) {
        char c = *u.at++;
        if (c != '\\') {
            *u.out++ = c;
            u.at += c == '\'';
        } else if (!unescape_one(&u)) {
            error_fill(err, STATE_SYNTAX, "invalid Unicode escape");
            return FAIL_HINT(err, "Write \\uXXXX or \\UXXXXXXXX, and surrogates in pairs.");
        }
    }
    *out_length = (size_t)(u.out - out);
    return lex_check_encoding(out, 0, *out_length, err);
}

/* `quoted` includes both quotes. */
static size_t unquote(const char *quoted, size_t length, char *out) {
    size_t written = 0;
    for (size_t i = 1; i + 1 < length; i += quoted[i] == quoted[0] ? 2 : 1)
        out[written++] = quoted[i];
    return written;
}

Status token_decode(const char *text, const Token *token, char *out, size_t *out_length,
                    Error *err) {
    const char *bytes = text + token->position;
    size_t length = (size_t)token->length;
    if (token->kind != TOKEN_STRING && token->kind != TOKEN_QUOTED_NAME) {
        *out_length = 0;
        for (size_t i = 0; i < length; i++)
            if (token->kind != TOKEN_NUMBER || bytes[i] != '_') out[(*out_length)++] = bytes[i];
        return OK;
    }
    switch (ascii_upper(bytes[0])) {
    case 'E':
        if (unescape(bytes + 2, length - 3, out, out_length, err) == OK) return OK;
        err->position = token->position;
        return FAILED;
    case '$': {
        size_t tag_length = (size_t)((const char *)memchr(bytes + 1, '$', length - 1) - bytes) + 1;
        *out_length = length - 2 * tag_length;
        memcpy(out, bytes + tag_length, *out_length);
        return OK;
    }
    case 'N': *out_length = unquote(bytes + 1, length - 1, out); return OK;
    default: *out_length = unquote(bytes, length, out); return OK;
    }
}
