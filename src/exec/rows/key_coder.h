/* key_coder.h: the key of each row, of any number of columns, as one 64-bit word.
 *
 * Where the columns' facts let the key fit, the word is exact: the columns packed side by side, so
 * that equal words mean equal keys, and keys that are close stay close. Otherwise it is a seeded
 * hash, and keys with equal words must still be compared. Either way equal keys, by SQL's rules for
 * -0, NaN and intervals, have equal words, so every hash table is keyed on one word. */
#pragma once
#include "base/query.h"
#include "column/schema.h"
#include "column/vector.h"

typedef struct {
    Type type;
    Storage storage;
    bool null_is_value; /* a NULL equals a NULL, rather than nothing */
    bool has_null_code; /* exact: the part's greatest code, `span`, stands for NULL */
    /* Exact: the word holds `(value - min) * factor`, and `value - min` is at most `span`. */
    int64_t min;
    uint64_t span, factor;
} KeyPart;

typedef struct {
    KeyPart *parts;
    int part_count;
    bool exact;
    uint64_t max_word; /* no word is greater */
    uint64_t seed;
    Isa isa;
} KeyCoder;

/* `null_is_value` has an item per key column; NULL means true for all, as in grouping. */
MUST_CHECK Status key_coder_create(const Query *query, Arena *arena, const Schema *keys,
                                   const bool *null_is_value, KeyCoder *out, Error *err);

/* Thread-safe. Fills `words` and `absent`, both batch_arrays. A row is absent, and its word
 * arbitrary, if no key within the facts can equal it: it has a NULL that equals nothing, or a value
 * outside an exact part's range. Returns whether any row is; if none is, `absent` is undefined. */
bool key_coder_encode(const KeyCoder *coder, const Vector *keys, uint32_t count, uint64_t *words,
                      uint8_t *absent);

/* Column `part` of the keys that the words of an exact coder stand for. */
Vector key_coder_decode(const KeyCoder *coder, int part, const uint64_t *words, uint32_t count,
                        const VectorSpace *space);

/* Clears `equal[i]` where row i of `a` and `b` differ. Two NULLs are equal. */
void key_column_compare(Isa isa, Storage storage, Vector a, Vector b, uint32_t count,
                        uint8_t *equal);
