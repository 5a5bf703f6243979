/* Letter case, code points and normal forms. */
#include <utf8proc.h>

#include "expr/functions/characters.h"

static int32_t take_code_point(Cursor *text) {
    Cursor character = take_character(text);
    int32_t code = 0;
    utf8proc_iterate((const uint8_t *)character.at, (utf8proc_ssize_t)cursor_length(character),
                     &code);
    return code < 0 ? 0xfffd : code;
}

static Status append_code_point(Call *call, int32_t code) {
    uint8_t bytes[4];
    size_t length = (size_t)utf8proc_encode_char(code, bytes);
    return call_append(call, (const char *)bytes, length);
}

typedef enum { CASE_LOWER, CASE_UPPER, CASE_INITIALS } LetterCase;

static Status change_case(Call *call, LetterCase wanted) {
    enum { SHARP_S = 0xdf }; /* which has no capital in PostgreSQL */
    TRY(call_start_text(call));
    bool is_in_word = false;
    for (Cursor text = arg_cursor(call, 0); !cursor_done(&text);) {
        int32_t code = take_code_point(&text);
        bool is_upper = wanted == CASE_UPPER || (wanted == CASE_INITIALS && !is_in_word);
        utf8proc_category_t category = utf8proc_category(code);
        is_in_word = (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
                     category == UTF8PROC_CATEGORY_ND;
        if (code != SHARP_S) code = is_upper ? utf8proc_toupper(code) : utf8proc_tolower(code);
        TRY(append_code_point(call, code));
    }
    return give_built_text(call);
}

/* Flips the case of the ASCII letters from `first` on, eight at a time. */
static ALWAYS_INLINE uint64_t flip_letters(uint64_t word, char first) {
    const uint64_t ones = HIGH_BITS >> 7;
    uint64_t from_first = word + ones * (uint64_t)(0x80 - first);
    uint64_t past_last = word + ones * (uint64_t)(0x80 - first - 26);
    return word ^ (from_first & ~past_last & HIGH_BITS) >> 2;
}

static ALWAYS_INLINE Status change_case_quickly(Call *call, LetterCase wanted) {
    char first = wanted == CASE_UPPER ? 'a' : 'A';
    Text text = *arg_text(call, 0);
    if (text_is_inline(&text)) {
        uint64_t head = text.words[0] >> 32;
        if ((head | text.words[1]) & HIGH_BITS) return change_case(call, wanted);
        text.words[0] = text.length | flip_letters(head, first) << 32;
        text.words[1] = flip_letters(text.words[1], first);
        return give_view(call, text);
    }
    char *out;
    TRY(call_reserve(call, text.length, &out));
    uint64_t seen = 0;
    for (size_t next = 0; next < text.length; next += 8) {
        size_t at = MIN(next, text.length - 8);
        seen |= load_word(text.pointer + at);
        store_unsigned(out + at, 8, flip_letters(load_word(text.pointer + at), first));
    }
    return seen & HIGH_BITS ? change_case(call, wanted) : give_text(call, out, text.length);
}

static Status lower(Call *call) { return change_case_quickly(call, CASE_LOWER); }
static Status upper(Call *call) { return change_case_quickly(call, CASE_UPPER); }
static Status initcap(Call *call) { return change_case(call, CASE_INITIALS); }

static Status ascii(Call *call) {
    Cursor text = arg_cursor(call, 0);
    return give_int32(call, cursor_done(&text) ? 0 : take_code_point(&text));
}

static Status chr(Call *call) {
    int64_t code = arg_int64(call, 0);
    if (code <= 0 || code > INT32_MAX || !utf8proc_codepoint_valid((int32_t)code))
        return FAIL(call->err, STATE_LIMIT, "requested character not valid for encoding: %lld",
                    (long long)code);
    TRY(call_start_text(call));
    TRY(append_code_point(call, (int32_t)code));
    return give_built_text(call);
}

static Status give_mapped(Call *call, utf8proc_option_t options) {
    Cursor text = arg_cursor(call, 0);
    if (count_characters(text) == (int64_t)cursor_length(text)) return give_cursor(call, text);
    const uint8_t *bytes = (const uint8_t *)text.at;
    utf8proc_ssize_t length = (utf8proc_ssize_t)cursor_length(text);
    options |= UTF8PROC_STABLE;
    utf8proc_ssize_t count = utf8proc_decompose(bytes, length, NULL, 0, options);
    TRY(call_start_text(call));
    if (count >= 0) {
        TRY(call_append_repeated(call, 0, ((size_t)count + 1) * sizeof(int32_t)));
        int32_t *codes = (int32_t *)(void *)call->built->data;
        utf8proc_decompose(bytes, length, codes, count, options);
        count = utf8proc_reencode(codes, count, options);
    }
    if (count < 0) return FAIL(call->err, STATE_BAD_ENCODING, "%s", utf8proc_errmsg(count));
    return give_text_copy(call, call->built->data, (size_t)count);
}

static Status normalize(Call *call) {
    static const struct {
        const char *name;
        utf8proc_option_t options;
    } FORMS[] = {{"nfc", UTF8PROC_COMPOSE},
                 {"nfd", UTF8PROC_DECOMPOSE},
                 {"nfkc", UTF8PROC_COMPOSE | UTF8PROC_COMPAT},
                 {"nfkd", UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT}};
    Cursor form = arg_cursor_or(call, 1, "nfc");
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        if (cursor_is_word(form, FORMS[i].name)) return give_mapped(call, FORMS[i].options);
    return FAIL_ARGUMENT(call, "invalid normalization form: %.*s", QUOTED(form));
}

static Status strip_accents(Call *call) {
    return give_mapped(call, UTF8PROC_COMPOSE | UTF8PROC_STRIPMARK);
}

const Function UNICODE_FUNCTIONS[] = {
    {"lower", {PARAM_TEXT}, TYPE_TEXT, lower, .risk = RISK_NONE},
    {"upper", {PARAM_TEXT}, TYPE_TEXT, upper, .risk = RISK_NONE},
    {"initcap", {PARAM_TEXT}, TYPE_TEXT, initcap, .risk = RISK_NONE},
    {"ascii", {PARAM_TEXT}, TYPE_INTEGER, ascii, .risk = RISK_NONE},
    {"chr", {PARAM_BIGINT}, TYPE_TEXT, chr, .risk = RISK_ANY},
    {"normalize",
     {PARAM_TEXT, PARAM_TEXT},
     TYPE_TEXT,
     normalize,
     .optional = 1,
     .risk = RISK_OPTIONS},
    {"strip_accents", {PARAM_TEXT}, TYPE_TEXT, strip_accents, .risk = RISK_NONE},
    {0},
};
