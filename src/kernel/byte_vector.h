/* byte_vector.h: tests on many bytes at once, whose answers are bit masks, lowest byte first. */
#pragma once
#include "base/base.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

/* ByteVector is the widest register. `byte_vector_below` compares bytes as signed. */
#if defined(__AVX512BW__)
typedef __m512i ByteVector;
static ALWAYS_INLINE uint64_t byte_vector_equal(ByteVector bytes, char wanted) {
    return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(wanted));
}
static ALWAYS_INLINE uint64_t byte_vector_below(ByteVector bytes, int8_t bound) {
    return _mm512_cmplt_epi8_mask(bytes, _mm512_set1_epi8(bound));
}
static ALWAYS_INLINE uint64_t byte_vector_match(ByteVector a, ByteVector b) {
    return _mm512_cmpeq_epi8_mask(a, b);
}
#elif defined(__AVX2__)
typedef __m256i ByteVector;
static ALWAYS_INLINE uint64_t byte_vector_equal(ByteVector bytes, char wanted) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(wanted)));
}
static ALWAYS_INLINE uint64_t byte_vector_below(ByteVector bytes, int8_t bound) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_set1_epi8(bound), bytes));
}
static ALWAYS_INLINE uint64_t byte_vector_match(ByteVector a, ByteVector b) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b));
}
#else
typedef int8_t ByteVector __attribute__((vector_size(16)));
static ALWAYS_INLINE uint64_t byte_vector_mask(ByteVector answers) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)answers);
#else
    /* Each byte keeps its own bit, and the multiplication adds all eight in the top byte. */
    const uint64_t own_bits = UINT64_C(0x8040201008040201), ones = UINT64_C(0x0101010101010101);
    uint64_t words[2];
    memcpy(words, &answers, sizeof words);
    return (words[0] & own_bits) * ones >> 56 | ((words[1] & own_bits) * ones >> 56) << 8;
#endif
}
static ALWAYS_INLINE uint64_t byte_vector_equal(ByteVector bytes, char wanted) {
    return byte_vector_mask(bytes == (int8_t)wanted);
}
static ALWAYS_INLINE uint64_t byte_vector_below(ByteVector bytes, int8_t bound) {
    return byte_vector_mask(bytes < bound);
}
static ALWAYS_INLINE uint64_t byte_vector_match(ByteVector a, ByteVector b) {
    return byte_vector_mask(a == b);
}
#endif

static ALWAYS_INLINE ByteVector byte_vector_load(const char *at) {
    ByteVector bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* Four ASCII bytes to look for at once. */
typedef struct {
    char members[4];
    ByteVector by_nibble; /* in each 16 bytes, the member with that low half, or else 0xff */
} ByteSet;

/* False if two members share their low half, which byte_vector_in_set cannot tell apart. */
static ALWAYS_INLINE bool byte_set_init(ByteSet *set, const char members[4]) {
    char table[sizeof(ByteVector)];
    memset(table, 0xff, sizeof table);
    bool is_sound = true;
    for (int i = 0; i < 4; i++) {
        is_sound &= table[members[i] & 15] == '\xff';
        for (size_t at = members[i] & 15; at < sizeof table; at += 16) table[at] = members[i];
        set->members[i] = members[i];
    }
    set->by_nibble = byte_vector_load(table);
    return is_sound;
}

static ALWAYS_INLINE uint64_t byte_vector_equal_any(ByteVector bytes, const char wanted[4]) {
    return byte_vector_equal(bytes, wanted[0]) | byte_vector_equal(bytes, wanted[1]) |
           byte_vector_equal(bytes, wanted[2]) | byte_vector_equal(bytes, wanted[3]);
}

static ALWAYS_INLINE uint64_t byte_vector_in_set(ByteVector bytes, const ByteSet *set) {
#if defined(__AVX512BW__)
    return _mm512_cmpeq_epi8_mask(bytes, _mm512_shuffle_epi8(set->by_nibble, bytes));
#elif defined(__AVX2__)
    __m256i found = _mm256_cmpeq_epi8(bytes, _mm256_shuffle_epi8(set->by_nibble, bytes));
    return (uint32_t)_mm256_movemask_epi8(found);
#else
    return byte_vector_equal_any(bytes, set->members);
#endif
}

/* A block is 64 bytes, in as many vectors as that takes. */
enum { BLOCK_BYTES = 64 };

static ALWAYS_INLINE uint64_t block_equal(const char *block, char wanted) {
    uint64_t mask = 0;
    for (size_t at = 0; at < BLOCK_BYTES; at += sizeof(ByteVector))
        mask |= byte_vector_equal(byte_vector_load(block + at), wanted) << at;
    return mask;
}

static ALWAYS_INLINE uint64_t block_below(const char *block, int8_t bound) {
    uint64_t mask = 0;
    for (size_t at = 0; at < BLOCK_BYTES; at += sizeof(ByteVector))
        mask |= byte_vector_below(byte_vector_load(block + at), bound) << at;
    return mask;
}

/* The bits of `mask` below `count`, which is under 256. */
static ALWAYS_INLINE uint64_t mask_first(uint64_t mask, uint32_t count) {
#ifdef __BMI2__
    return _bzhi_u64(mask, count);
#else
    return count < 64 ? mask & ((UINT64_C(1) << count) - 1) : mask;
#endif
}
