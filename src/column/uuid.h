/* uuid.h: a UUID is held as an Int128 that orders as its 16 bytes do. */
#pragma once
#include "kernel/unaligned.h"

enum { UUID_BYTES = 16 };

static inline Int128 uuid_from_bytes(const uint8_t *bytes) {
    uint64_t high = __builtin_bswap64(load_word(bytes)) ^ UINT64_C(1) << 63;
    return (Int128)((UInt128)high << 64 | __builtin_bswap64(load_word(bytes + 8)));
}

static inline void uuid_to_bytes(Int128 held, void *bytes) {
    uint64_t high = (uint64_t)((UInt128)held >> 64) ^ UINT64_C(1) << 63;
    uint64_t words[] = {__builtin_bswap64(high), __builtin_bswap64((uint64_t)held)};
    memcpy(bytes, words, UUID_BYTES);
}
