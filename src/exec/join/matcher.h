/* matcher.h: one worker's search for the partners of a batch, through one branch.
 *
 * It gives the pairs a batch at a time, so it can pause inside a key with millions of rows. */
#pragma once
#include "exec/join/pairs.h"

typedef struct Matcher Matcher;

/* The matcher lives in `arena`. `probe` describes the batches. */
MUST_CHECK Status matcher_create(Query *query, Arena *arena, const JoinTable *table, int branch,
                                 const Schema *probe, Matcher **out, Error *err);

/* Looks the batch up. `batch` and `states` must last until the search is done. If `states` is not
 * NULL, one partner is enough, and a row is left alone once the caller has moved its state from
 * UNMATCHED. */
void matcher_start(Matcher *matcher, const Batch *batch, const uint8_t *states);

/* The next pairs for which the whole branch holds, perhaps none. They live until the next call.
 * A branch whose index is `words_only` gives no build rows. */
MUST_CHECK Status matcher_next(Matcher *matcher, Pairs *out, Error *err);

/* Just after the start, if the index has runs: the candidate pairs, and each row's unless `by_row`
 * is NULL. */
uint64_t matcher_count_pairs(const Matcher *matcher, uint32_t *by_row);

/* Just after the start: what was found, and the batch's words, unless the rows lie in buckets. */
const uint64_t *matcher_words(const Matcher *matcher);
const IndexSearch *matcher_search(const Matcher *matcher);
/* The pairs of different keys with equal words that it has met since the last call. */
uint64_t matcher_take_false_matches(Matcher *matcher);

bool matcher_is_done(const Matcher *matcher);
/* Without `states`: the rows before this one get no more pairs. */
uint32_t matcher_first_open_row(const Matcher *matcher);
