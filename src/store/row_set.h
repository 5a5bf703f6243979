/* row_set.h: sets of row ids, as bits. Ids that are close share their room. */
#pragma once
#include "store/entry.h"

enum { ROW_BITS = 256 };

/* Of the ids that have the same quotient by ROW_BITS. */
typedef struct {
    uint64_t words[ROW_BITS / 64];
} RowBits;

static inline bool row_bits_has(const RowBits *bits, uint64_t row_id) {
    return bits->words[row_id % ROW_BITS / 64] >> (row_id % 64) & 1;
}
static inline void row_bits_add(RowBits *bits, uint64_t row_id) {
    bits->words[row_id % ROW_BITS / 64] |= UINT64_C(1) << (row_id % 64);
}
static inline uint64_t row_bits_count(const RowBits *bits) {
    uint64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(bits->words); i++)
        count += (uint64_t)__builtin_popcountll(bits->words[i]);
    return count;
}

/* Rows of any tables. Start with the arena alone, in which the set then grows. */
typedef struct RowSet {
    Arena *arena;
    struct RowSetSlot *slots;
    size_t slot_count, used;
} RowSet;

bool row_set_has(const RowSet *set, TreeId table, uint64_t row_id);
MUST_CHECK Status row_set_add(RowSet *set, TreeId table, uint64_t row_id, Error *err);
