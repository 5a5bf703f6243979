/* group_kernels.h: from the words of keys to group numbers and partitions.
 *
 * An index is an array of 32-bit slots, 0 where empty. A direct index has a slot per possible word,
 * holding its group plus one. A hashed index is probed linearly, and a slot holds the group plus
 * one in its low `slot_bits` and more bits of the hash above them; so a match there is only a
 * candidate, which the caller confirms. */
#pragma once
#include "kernel/isa.h"

typedef struct {
    uint32_t *slots;
    int slot_bits; /* hashed */
    int shift;     /* direct: low bits of a word that the others determine */
    uint64_t seed;
    uint32_t group_count;
} GroupIndex;

typedef enum {
    PROBE_ADD_RARELY, /* branches on each row, and numbers groups in order of appearance */
    PROBE_ADD_OFTEN,  /* free of branches, which would be guessed wrong */
    PROBE_FIND,       /* adds nothing: a row with no group gets `group_count` */
} ProbeMode;

/* The state of one batch's lookup. */
typedef struct {
    uint32_t *places, *tags; /* by row: the next slot to look at, and the hash bits to look for */
    uint32_t *groups;        /* by row */
    uint32_t *pending;       /* rows to look up; a probe overwrites them */
    uint32_t *added;         /* rows that made new groups, in the groups' order */
    uint32_t *candidates;    /* rows whose group is still to be confirmed */
    uint32_t pending_count, added_count, candidate_count;
    uint64_t *pairs; /* scratch: one a row */
    uint8_t *flags;  /* scratch: three a row */
} GroupProbe;

typedef struct {
    /* Fills `groups` and `added`. */
    void (*probe_direct)(GroupIndex *index, const uint64_t *words, uint32_t count, ProbeMode mode,
                         GroupProbe *probe);
    /* Takes each row to its first candidate or to an empty slot. The index needs room for all. */
    void (*probe_hashed)(GroupIndex *index, const uint64_t *words, uint32_t count, ProbeMode mode,
                         GroupProbe *probe);
    /* Takes each pending row on to the next. */
    void (*probe_further)(GroupIndex *index, ProbeMode mode, GroupProbe *probe);
    /* Makes pending the candidates whose word is not their group's. */
    void (*confirm_words)(const uint64_t *words, const uint64_t *group_words, GroupProbe *probe);
    /* Enters the index's groups into its slots, which are empty. */
    void (*fill_hashed)(GroupIndex *index, const uint64_t *group_words);

    /* Spreads words over 2^`bits` partitions, such that within one, `word >> bits` is unique. */
    void (*partition)(const uint64_t *words, uint32_t count, int bits, uint64_t seed,
                      uint32_t *partitions);
    /* out[i] = words[i] >> 32; `out` may be `words`. */
    void (*high_halves)(const uint64_t *words, uint32_t count, uint64_t *out);
    /* repeats[i] = words[i + 1] == words[i]. Returns how many do. */
    uint32_t (*flag_repeats)(const uint64_t *words, uint32_t count, uint8_t *repeats);

    /* cells[i] = cells[i] * size + codes[i], with `size - 1` for a NULL. `nulls` may be NULL. */
    void (*combine_codes)(const uint32_t *codes, const uint8_t *nulls, uint32_t size,
                          uint32_t count, uint32_t *cells);
    /* groups[i] = slots[cells[i]] - 1. Returns whether every slot was filled. */
    bool (*look_up_cells)(const uint32_t *slots, const uint32_t *cells, uint32_t count,
                          uint32_t *groups);
} GroupKernels;

DECLARE_KERNELS(GroupKernels, group_kernels)
