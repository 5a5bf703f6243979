/* key_input.h: reads one side's keys of one branch from batches, as words. */
#pragma once
#include "exec/join/join_spec.h"
#include "exec/rows/key_coder.h"

typedef struct {
    const KeyCoder *coder;
    int *key_positions, *range_positions, range_count;
    int filter_position; /* or -1 */
    Vector *keys;

    /* Of the last batch. A row is absent if it can have no partner in this branch. */
    uint64_t *words;
    uint8_t *absent;
    bool any_absent; /* if not, `absent` is all zero */
} KeyInput;

/* The coder of a branch's keys, from the facts of the build side. */
MUST_CHECK Status branch_coder_create(const Query *query, Arena *arena, const Branch *branch,
                                      const Schema *build, KeyCoder *out, Error *err);

/* For one worker. `schema` describes the batches. */
MUST_CHECK Status key_input_create(Arena *arena, const Branch *branch, Role role,
                                   const KeyCoder *coder, const Schema *schema, KeyInput *out,
                                   Error *err);

/* Encodes the keys; so far only they can make a row absent. */
void key_input_encode(KeyInput *input, const Batch *batch);
/* Straight after encoding build rows: fails if they break the facts that made the coder. */
MUST_CHECK Status key_input_check_build(const KeyInput *input, const Schema *schema, uint32_t count,
                                        Error *err);
/* Adds the rows that fail the side's filter, or have a NULL in an inequality. */
void key_input_screen(KeyInput *input, const Batch *batch);
/* Adds the rows whose byte is not zero. */
void key_input_exclude(KeyInput *input, const uint8_t *flags, uint32_t count);

static inline const uint8_t *key_input_absent(const KeyInput *input) {
    return input->any_absent ? input->absent : NULL;
}
