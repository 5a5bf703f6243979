/* merge_join.h: a sort-merge join.
 *
 * Both sides are spooled with their key's word, and sorted by it unless they prove to have come in
 * order. Equal keys have equal words, so that order serves any key. The build rows are then taken
 * in blocks, each merged with the stretch of probe rows that its words span. */
#pragma once
#include "exec/join/hash_join.h"

/* One side's rows. The spool's first column is the word, with its top bit turned, as a bigint. */
typedef struct {
    SpoolPart part;
    bool ascends; /* no worker has seen a word fall */
} MergeInput;

/* Makes `*out`, in the join's arena, the stream of its output. */
MUST_CHECK Status merge_join(const HashJoin *join, MergeInput inputs[2], Stream *out, Error *err);

/* Whether merging is expected to cost less than hashing: both sides seem to be stored in the order
 * of a key, and the build side is too large for one pass of partitioning. */
MUST_CHECK Status merge_is_cheaper(const HashJoin *join, const PlanNode *node, double build_bytes,
                                   bool *out, Error *err);
