#include "sql/lexer.h"

#include <utf8proc.h>

typedef struct {
    const char *text;
    size_t length;
} Script;

/* Returned in place of an end offset. */
#define UNCLOSED SIZE_MAX

/* Longest first. Unlike PostgreSQL we have a fixed set, so `a%-1` and `a=?` need no spaces. */
static const char LONG_SYMBOLS[][5] = {
    "!~~*", "!~~", "!~*", "~~*", "<=>", "->>", "<=", ">=", "<>", "!=", "==", "||", "::", "=>",
    ":=",   "~~",  "~*",  "!~",  "<<",  ">>",  "->", "^@", "&&", "@>", "<@", "//", "**",
};

static char byte_at(Script script, size_t at) { return at < script.length ? script.text[at] : 0; }

static bool has_at(Script script, size_t at, const char *bytes) {
    for (; *bytes; bytes++, at++)
        if (byte_at(script, at) != *bytes) return false;
    return true;
}

static bool starts_word(char c) {
    char upper = ascii_upper(c);
    return (upper >= 'A' && upper <= 'Z') || c == '_' || (unsigned char)c >= 0x80;
}

static size_t skip_word(Script script, size_t at, bool allow_dollar) {
    for (;; at++) {
        char c = byte_at(script, at);
        if (!starts_word(c) && !ascii_is_digit(c) && !(allow_dollar && c == '$')) return at;
    }
}

/* Comments nest. */
static size_t skip_block_comment(Script script, size_t at) {
    size_t depth = 0;
    while (at < script.length) {
        if (has_at(script, at, "/*")) {
            depth++;
            at += 2;
        } else if (has_at(script, at, "*/")) {
            at += 2;
            if (--depth == 0) return at;
        } else {
            at++;
        }
    }
    return UNCLOSED;
}

/* Stops at a token, or at a comment that is never closed. */
static size_t skip_blanks(Script script, size_t at) {
    for (;;) {
        char c = byte_at(script, at);
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            at++;
        } else if (has_at(script, at, "--")) {
            while (at < script.length && script.text[at] != '\n' && script.text[at] != '\r') at++;
        } else if (has_at(script, at, "/*")) {
            size_t end = skip_block_comment(script, at);
            if (end == UNCLOSED) return at;
            at = end;
        } else if (has_at(script, at, "\xEF\xBB\xBF")) { /* a byte order mark */
            at += 3;
        } else {
            return at;
        }
    }
}

static size_t skip_quoted(Script script, size_t at, bool backslash_escapes) {
    char quote = script.text[at++];
    while (at < script.length) {
        char c = script.text[at++];
        if (c == quote && byte_at(script, at) != quote) return at;
        if (c == quote || (backslash_escapes && c == '\\')) at++;
    }
    return UNCLOSED;
}

/* The length of the `$tag$` at `at`, or 0. */
static size_t dollar_tag_length(Script script, size_t at) {
    size_t end = skip_word(script, at + 1, false);
    return byte_at(script, end) == '$' ? end + 1 - at : 0;
}

static size_t skip_dollar_string(Script script, size_t at, size_t tag_length) {
    const char *tag = script.text + at;
    const char *close = memmem(tag + tag_length, script.length - at - tag_length, tag, tag_length);
    return close ? (size_t)(close - script.text) + tag_length : UNCLOSED;
}

static size_t skip_digits(Script script, size_t at) {
    while (ascii_is_digit(byte_at(script, at))) {
        at++;
        if (byte_at(script, at) == '_' && ascii_is_digit(byte_at(script, at + 1))) at++;
    }
    return at;
}

static size_t skip_number(Script script, size_t at) {
    at = skip_digits(script, at);
    if (byte_at(script, at) == '.') at = skip_digits(script, at + 1);
    if (ascii_upper(byte_at(script, at)) != 'E') return at;
    char sign = byte_at(script, at + 1);
    size_t digits = at + 1 + (sign == '+' || sign == '-');
    return ascii_is_digit(byte_at(script, digits)) ? skip_digits(script, digits) : at;
}

static size_t skip_symbol(Script script, size_t at) {
    char c = script.text[at];
    if (c == ',' || c == '(' || c == ')') return at + 1;
    for (size_t i = 0; i < COUNT_OF(LONG_SYMBOLS); i++)
        if (has_at(script, at, LONG_SYMBOLS[i])) return at + strlen(LONG_SYMBOLS[i]);
    return at + 1;
}

/* Returns the end of the token that starts at `at`. */
static size_t scan(Script script, size_t at, TokenKind *kind) {
    char c = ascii_upper(byte_at(script, at)), next = byte_at(script, at + 1);
    *kind = TOKEN_END;
    if (at == script.length) return at;
    if (c == ';') return at + 1;
    if (c == '/' && next == '*') return UNCLOSED;

    *kind = TOKEN_PARAMETER;
    if (c == '?') return at + 1;
    if ((c == '$' || c == ':') && ascii_is_digit(next)) return skip_digits(script, at + 1);
    if (c == ':' && starts_word(next)) return skip_word(script, at + 1, true);

    *kind = TOKEN_STRING;
    if (c == '\'') return skip_quoted(script, at, false);
    if ((c == 'E' || c == 'N') && next == '\'') return skip_quoted(script, at + 1, c == 'E');
    size_t tag_length = c == '$' ? dollar_tag_length(script, at) : 0;
    if (tag_length) return skip_dollar_string(script, at, tag_length);

    *kind = TOKEN_QUOTED_NAME;
    if (c == '"' || c == '`') return skip_quoted(script, at, false);

    *kind = TOKEN_WORD;
    if (starts_word(c)) return skip_word(script, at, true);

    *kind = TOKEN_NUMBER;
    if (ascii_is_digit(c) || (c == '.' && ascii_is_digit(next))) return skip_number(script, at);

    *kind = TOKEN_SYMBOL;
    return skip_symbol(script, at);
}

Token lex_token(const char *text, size_t length, size_t offset) {
    Script script = {text, length};
    size_t start = skip_blanks(script, offset);
    TokenKind kind;
    size_t end = scan(script, start, &kind);
    if (end == UNCLOSED) {
        kind = TOKEN_UNCLOSED;
        end = length;
    }
    Token token = {.position = (int)start, .length = (int)(end - start), .kind = (uint8_t)kind};
    if (kind == TOKEN_WORD || kind == TOKEN_SYMBOL) token.initial = ascii_upper(text[start]);
    token.reserved = kind == TOKEN_WORD && keyword_is_reserved(text + start, end - start);
    return token;
}

Status lex_check_encoding(const char *text, size_t from, size_t to, Error *err) {
    for (size_t at = from; at < to;) {
        const uint8_t *bytes = (const uint8_t *)text + at;
        int32_t code = bytes[0];
        ptrdiff_t size = code < 0x80 ? 1 : utf8proc_iterate(bytes, (ptrdiff_t)(to - at), &code);
        if (size < 0 || code == 0) {
            error_fill(err, STATE_BAD_ENCODING, "invalid byte sequence for UTF-8 in SQL: 0x%02x",
                       bytes[0]);
            return error_locate(FAILED, (int)at, err);
        }
        at += (size_t)size;
    }
    return OK;
}

static Status check_token(Script script, const Token *token, Error *err) {
    char first = byte_at(script, (size_t)token->position);
    char after = byte_at(script, (size_t)token_end(token));
    if (token->kind == TOKEN_UNCLOSED) {
        const char *what = first == '/'                   ? "comment"
                           : first == '"' || first == '`' ? "quoted name"
                                                          : "quoted string";
        return FAIL(err, STATE_SYNTAX, "syntax error: unterminated %s", what);
    }
    if (token->kind == TOKEN_QUOTED_NAME && token->length == 2) {
        error_fill(err, STATE_SYNTAX, "syntax error: a quoted name cannot be empty");
        return FAIL_HINT(err, "Text goes in single quotes: ''.");
    }
    if (token->kind == TOKEN_NUMBER && starts_word(after)) {
        error_fill(err, STATE_SYNTAX, "syntax error: trailing junk after a number");
        return FAIL_HINT(err, "A name that starts with a digit goes in double quotes, "
                              "and text in single quotes.");
    }
    if (token->kind == TOKEN_WORD && token->length == 1 && after == '\'' &&
        (token->initial == 'X' || token->initial == 'B')) {
        error_fill(err, STATE_NOT_SUPPORTED, "bit strings are not supported");
        return FAIL_HINT(err, "Bytes are written '\\x1f'::bytea.");
    }
    return OK;
}

/* While a "(" is open its `partner` holds the one around it, which makes a stack. */
static void pair_parentheses(Token *tokens, int count) {
    int open = -1;
    for (int i = 0; i < count; i++) {
        if (tokens[i].initial == '(') {
            tokens[i].partner = open;
            open = i;
        }
        while (open >= 0 && (tokens[i].initial == ')' || tokens[i].kind == TOKEN_END)) {
            int outer = tokens[open].partner;
            tokens[open].partner = i;
            open = outer;
            if (tokens[i].kind != TOKEN_END) break;
        }
    }
}

Status lex_statement(Arena *arena, const char *text, size_t length, size_t offset, Token **tokens,
                     int *count, Error *err) {
    LIST(Token) list = {0};
    Token token;
    do {
        token = lex_token(text, length, offset);
        TRY(lex_check_encoding(text, offset, (size_t)token_end(&token), err));
        TRY(error_locate(check_token((Script){text, length}, &token, err), token.position, err));
        TRY(LIST_PUSH(arena, list, token, err));
        offset = (size_t)token_end(&token);
    } while (token.kind != TOKEN_END);
    pair_parentheses(list.items, list.count);
    *tokens = list.items;
    *count = list.count;
    return OK;
}
