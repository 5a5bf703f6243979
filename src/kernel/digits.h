/* digits.h: decimal digits to and from integers, eight at a time in one word.
 *
 * A word holds text as it lies in memory, so its first digit is its lowest byte. */
#pragma once
#include "base/base.h"

#define DIGITS_ZEROS UINT64_C(0x3030303030303030)
#define DIGITS_PER_WORD_POWER UINT64_C(100000000)

static ALWAYS_INLINE bool is_digit(char c) { return (unsigned char)(c - '0') <= 9; }

/* 10 to the power of 0 to 18. */
static ALWAYS_INLINE uint64_t digits_power(uint32_t exponent) {
    static const uint64_t powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                      1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    return powers[exponent];
}

/* These are macros so that they serve vectors of words too. */
#define DIGITS_FAULTS(values)                                                                      \
    ((((values) + UINT64_C(0x7676767676767676)) | (values)) & UINT64_C(0x8080808080808080))
#define DIGITS_PAIRS(values) (((values) * (10 * 256 + 1) >> 8) & UINT64_C(0x00ff00ff00ff00ff))
#define DIGITS_FOURS(values)                                                                       \
    ((DIGITS_PAIRS(values) * (100 * 65536 + 1) >> 16) & UINT64_C(0x0000ffff0000ffff))
#define DIGITS_JOIN(values) (DIGITS_FOURS(values) * ((UINT64_C(10000) << 32) + 1) >> 32)

/* Not 0 if a byte of `values`, which is text xor DIGITS_ZEROS, was no digit. */
static ALWAYS_INLINE uint64_t digits_faults(uint64_t values) { return DIGITS_FAULTS(values); }

/* The number that eight digit values, one in each byte, spell. */
static ALWAYS_INLINE uint64_t digits_join(uint64_t values) { return DIGITS_JOIN(values); }

/* The inverse, for a number below 10^8. Each step divides all lanes at once, by multiplying. */
static ALWAYS_INLINE uint64_t digits_split(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (pairs * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (pairs - tens * 10) << 8;
}

/* The writers return the end of what they wrote, and may scribble on 8 bytes past it. */

/* Exactly `width` digits, 1 to 8, of a number that has no more. */
static ALWAYS_INLINE char *digits_write_padded(char *out, uint32_t number, int width) {
    uint64_t word = (digits_split(number) | DIGITS_ZEROS) >> 8 * (8 - width);
    memcpy(out, &word, sizeof word);
    return out + width;
}

/* A number below 10^8, without leading zeros. */
static ALWAYS_INLINE char *digits_write_short(char *out, uint32_t number) {
    uint64_t values = digits_split(number);
    int zeros = __builtin_ctzll(values | UINT64_C(1) << 56) / 8;
    uint64_t word = (values | DIGITS_ZEROS) >> 8 * zeros;
    memcpy(out, &word, sizeof word);
    return out + 8 - zeros;
}

static ALWAYS_INLINE char *digits_write(char *out, uint64_t number) {
    const uint64_t power = DIGITS_PER_WORD_POWER;
    if (number < power) return digits_write_short(out, (uint32_t)number);
    uint64_t high = number / power;
    if (high < power) {
        out = digits_write_short(out, (uint32_t)high);
    } else {
        out = digits_write_short(out, (uint32_t)(high / power));
        out = digits_write_padded(out, (uint32_t)(high % power), 8);
    }
    return digits_write_padded(out, (uint32_t)(number % power), 8);
}

static ALWAYS_INLINE char *digits_write_signed(char *out, int64_t number) {
    *out = '-';
    return digits_write(out + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}
