/* Bytes as text, and their digest. */
#include "expr/functions/characters.h"

static const char HEX_DIGITS[] = "0123456789abcdef";
static const char BASE64_DIGITS[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static Status give_hex(Call *call, Cursor bytes) {
    size_t length = cursor_length(bytes);
    char *out;
    TRY(call_reserve(call, (UInt128)length * 2, &out));
    for (size_t i = 0; i < length; i++) {
        out[2 * i] = HEX_DIGITS[(uint8_t)bytes.at[i] >> 4];
        out[2 * i + 1] = HEX_DIGITS[bytes.at[i] & 15];
    }
    return give_text(call, out, 2 * length);
}

static Status to_hex(Call *call) {
    uint64_t bits = arg_type(call, 0).id == TYPE_BIGINT ? (uint64_t)arg_held(call, 0)
                                                        : (uint32_t)arg_held(call, 0);
    char digits[16], *end = digits + sizeof digits, *at = end;
    do *--at = HEX_DIGITS[bits & 15];
    while (bits >>= 4);
    return give_text_copy(call, at, (size_t)(end - at));
}

static Status append_base64(Call *call, Cursor bytes) {
    enum { LINE_BYTES = 57 };
    size_t length = cursor_length(bytes);
    for (size_t at = 0; at < length; at += 3) {
        size_t count = MIN(length - at, 3U);
        uint32_t group = __builtin_bswap32((uint32_t)load_unsigned(bytes.at + at, count));
        char digits[] = "====\n";
        for (size_t i = 0; i <= count; i++) digits[i] = BASE64_DIGITS[group >> (26 - 6 * i) & 63];
        TRY(call_append(call, digits, (at + count) % LINE_BYTES ? 4 : 5));
    }
    return OK;
}

static Status append_escaped(Call *call, Cursor bytes) {
    for (; !cursor_done(&bytes); bytes.at++) {
        uint8_t byte = (uint8_t)*bytes.at;
        char octal[] = {'\\', (char)('0' + (byte >> 6)), (char)('0' + (byte >> 3 & 7)),
                        (char)('0' + (byte & 7))};
        TRY(byte == 0 || byte >= 0x80
                ? call_append(call, octal, sizeof octal)
                : call_append_repeated(call, *bytes.at, byte == '\\' ? 2 : 1));
    }
    return OK;
}

static Status fail_encoding(Call *call, Cursor name) {
    error_fill(call->err, STATE_BAD_ARGUMENT, "unrecognized encoding: \"%.*s\"", QUOTED(name));
    return FAIL_HINT(call->err, "The encodings are hex, base64 and escape.");
}

static Status encode(Call *call) {
    Cursor bytes = arg_cursor(call, 0), name = arg_cursor(call, 1);
    if (cursor_is_word(name, "hex")) return give_hex(call, bytes);
    TRY(call_start_text(call));
    if (cursor_is_word(name, "base64"))
        TRY(append_base64(call, bytes));
    else if (cursor_is_word(name, "escape"))
        TRY(append_escaped(call, bytes));
    else
        return fail_encoding(call, name);
    return give_built_text(call);
}

/* Each digit stands for `digit_bits`: 4 for hexadecimal, 6 for base64. */
static Status give_decoded(Call *call, Cursor text, int digit_bits) {
    bool is_hex = digit_bits == 4;
    const char *digits = is_hex ? HEX_DIGITS : BASE64_DIGITS,
               *name = is_hex ? "hexadecimal" : "base64";
    uint32_t bits = 0;
    int bit_count = 0;
    TRY(call_start_text(call));
    while (!cursor_done(&text)) {
        Cursor character = take_character(&text);
        char digit = is_hex ? to_lower(*character.at) : *character.at;
        if (is_space(digit)) continue;
        if (digit == '=' && !is_hex && bit_count && bit_count < digit_bits) {
            bit_count -= 2;
            continue;
        }
        const char *found = memchr(digits, digit, (size_t)1 << digit_bits);
        if (found == NULL)
            return FAIL_ARGUMENT(call, "invalid %s digit: \"%.*s\"", name, QUOTED(character));
        bits = bits << digit_bits | (uint32_t)(found - digits);
        if ((bit_count += digit_bits) < 8) continue;
        bit_count -= 8;
        TRY(call_append_repeated(call, (char)(bits >> bit_count), 1));
    }
    if (bit_count) return FAIL_ARGUMENT(call, "invalid %s data: it ends within a byte", name);
    return give_built_text(call);
}

static Status decode(Call *call) {
    Cursor text = arg_cursor(call, 0), name = arg_cursor(call, 1);
    if (cursor_is_word(name, "hex")) return give_decoded(call, text, 4);
    if (cursor_is_word(name, "base64")) return give_decoded(call, text, 6);
    if (!cursor_is_word(name, "escape")) return fail_encoding(call, name);
    return spelling_parse(call->scratch, call->expr->type, text.at, cursor_length(text),
                          result_at(call), call->err);
}

/* RFC 1321. */
enum { MD5_BLOCK_BYTES = 64 };

static void md5_block(uint32_t state[4], const char *block) {
    static const uint32_t SINES[] = {
        0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613,
        0xfd469501, 0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193,
        0xa679438e, 0x49b40821, 0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d,
        0x02441453, 0xd8a1e681, 0xe7d3fbc8, 0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed,
        0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a, 0xfffa3942, 0x8771f681, 0x6d9d6122,
        0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70, 0x289b7ec6, 0xeaa127fa,
        0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665, 0xf4292244,
        0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
        0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb,
        0xeb86d391};
    static const uint8_t SHIFTS[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const uint8_t WORD_STEPS[] = {1, 5, 3, 7}, FIRST_WORDS[] = {0, 1, 5, 0};
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
#pragma GCC unroll 64
    for (size_t i = 0; i < 64; i++) {
        size_t round = i / 16, word = (WORD_STEPS[round] * i + FIRST_WORDS[round]) % 16;
        uint32_t mixed = round == 0   ? (b & c) | (~b & d)
                         : round == 1 ? (d & b) | (~d & c)
                         : round == 2 ? b ^ c ^ d
                                      : c ^ (b | ~d);
        uint32_t sum = mixed + a + SINES[i] + load_u32(block + 4 * word),
                 shift = SHIFTS[round][i % 4];
        a = d;
        d = c;
        c = b;
        b += sum << shift | sum >> (32 - shift);
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
}

static Status md5(Call *call) {
    uint32_t state[] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
    Cursor text = arg_cursor(call, 0);
    uint64_t bits = cursor_length(text) * 8;
    for (; cursor_length(text) >= MD5_BLOCK_BYTES; text.at += MD5_BLOCK_BYTES)
        md5_block(state, text.at);
    char tail[2 * MD5_BLOCK_BYTES] = {0};
    *(char *)mempcpy(tail, text.at, cursor_length(text)) = (char)0x80;
    size_t tail_bytes = round_up(cursor_length(text) + 1 + sizeof bits, MD5_BLOCK_BYTES);
    store_unsigned(tail + tail_bytes - sizeof bits, sizeof bits, bits);
    for (size_t at = 0; at < tail_bytes; at += MD5_BLOCK_BYTES) md5_block(state, tail + at);
    char digest[sizeof state];
    memcpy(digest, state, sizeof digest);
    return give_hex(call, (Cursor){digest, digest + sizeof digest});
}

const Function ENCODING_FUNCTIONS[] = {
    {"md5", {PARAM_TEXT}, TYPE_TEXT, md5, .risk = RISK_NONE},
    {"md5", {PARAM_BYTES}, TYPE_TEXT, md5, .risk = RISK_NONE},
    {"to_hex", {PARAM_INTEGER}, TYPE_TEXT, to_hex, .risk = RISK_NONE},
    {"encode", {PARAM_BYTES, PARAM_TEXT}, TYPE_TEXT, encode, .risk = RISK_OPTIONS},
    {"decode", {PARAM_TEXT, PARAM_TEXT}, TYPE_BYTES, decode, .risk = RISK_ANY},
    {0},
};
