/* group_table.h: numbers the distinct keys that one thread sees, from 0.
 *
 * The table is keyed on the key's word (key_coder.h). It starts empty and grows; whenever the
 * words' whole range would take no more than a few times its slots, it indexes them directly
 * instead of hashing. Exact words are all that it keeps of their keys; otherwise it keeps the key
 * columns too, as arrays by group. A batch is looked up in passes, so cache misses overlap. */
#pragma once
#include "base/buffer.h"
#include "exec/rows/key_coder.h"

enum { GROUP_TABLE_MAX_GROUPS = 1 << 30 };

typedef struct GroupTable GroupTable;

typedef struct {
    const KeyCoder *coder;
    /* All words will be of one of 2^`partition_bits` partitions, as group_kernels.h makes them. */
    int partition_bits;
    /* Where long text is copied to. If NULL, it must last until the table is cleared. */
    Arena *text_arena;
} GroupTableOptions;

MUST_CHECK Status group_table_create(Arena *arena, GroupTableOptions options, GroupTable **out,
                                     Error *err);
/* Forgets the groups and keeps the memory. */
void group_table_clear(GroupTable *table);
/* Changes the `text_arena` of an empty table. */
void group_table_copy_text(GroupTable *table, Arena *text_arena);
uint32_t group_table_count(const GroupTable *table);
/* Bytes held, long text left out. */
size_t group_table_size(const GroupTable *table);

/* Gives each row's group in `groups`, making new ones as needed. `keys` is not read if the words
 * are exact. */
MUST_CHECK Status group_table_add(GroupTable *table, const uint64_t *words, const Vector *keys,
                                  uint32_t count, uint32_t *groups, Error *err);
/* The same, but a row with an unknown key gets the number that the next group would have. */
MUST_CHECK Status group_table_find(GroupTable *table, const uint64_t *words, const Vector *keys,
                                   uint32_t count, uint32_t *groups, Error *err);

/* These two are by group, and last until the table changes. Keys exist only for inexact words. */
const uint64_t *group_table_words(const GroupTable *table);
Vector group_table_keys(const GroupTable *table, int part);

/* Column `part` of the keys of `groups`, in `space`. */
Vector group_table_read(GroupTable *table, int part, const uint32_t *groups, uint32_t count,
                        const VectorSpace *space);
