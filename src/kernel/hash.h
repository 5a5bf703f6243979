/* hash.h: spreads a key's word over 64 bits.
 *
 * It is a bijection for each seed, and has only multiplies and shifts, so loops of it vectorise.
 * Take partitions and slots from the high bits. */
#pragma once
#include "base/base.h"

static ALWAYS_INLINE uint64_t hash_word(uint64_t word, uint64_t seed) {
    uint64_t mixed = (word ^ seed) * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ (mixed >> 32)) * UINT64_C(0xd6e8feb86659fd93);
}

/* A number below `size`, from the hash's high bits. */
static ALWAYS_INLINE uint32_t scale_hash(uint64_t hash, uint32_t size) {
    return (uint32_t)(((hash >> 32) * size) >> 32);
}
