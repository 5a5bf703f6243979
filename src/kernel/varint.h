/* varint.h: integers in 7 bits a byte, low bits first, and their zigzag form for signed values. */
#pragma once
#include "base/base.h"

enum { VARINT_MAX_BYTES = 10 };

/* Moves `*at` past the number. False if it is too long, or does not end before `end`. */
static ALWAYS_INLINE bool varint_read(const uint8_t **at, const uint8_t *end, uint64_t *out) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *out = value;
            return true;
        }
    }
    return false;
}

/* Returns the end of what it wrote. */
static ALWAYS_INLINE uint8_t *varint_write(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline int64_t zigzag_decode(uint64_t coded) {
    return (int64_t)((coded >> 1) ^ (0 - (coded & 1)));
}
static inline uint64_t zigzag_encode(int64_t value) {
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}
