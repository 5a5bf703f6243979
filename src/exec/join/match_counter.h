/* match_counter.h: counts, for the profile, which rows find partners as one table is probed.
 *
 * Where partners are exactly the rows of a key, it works on the keys found rather than the pairs,
 * and the probe rows cost nothing. Telling which build rows were met takes a flag for each, so that
 * is done only as far as JoinSpec.tracking allows. */
#pragma once
#include "exec/join/matcher.h"

typedef struct MatchCounters MatchCounters;
/* One worker's. */
typedef struct MatchCounter MatchCounter;

/* They live in `arena`. */
MUST_CHECK Status match_counters_create(const Query *query, Arena *arena, const JoinTable *table,
                                        MatchCounters **out, Error *err);
/* After the last report, while the table is still there. */
MUST_CHECK Status match_counters_close(MatchCounters *counters, Arena *scratch, Error *err);

/* Calls may overlap if each passes a different `worker_id`. */
MUST_CHECK Status match_counter_get(MatchCounters *counters, int worker_id, MatchCounter **out,
                                    Error *err);
/* For each batch, once the matcher of the first branch has looked it up. */
void match_counter_start(MatchCounter *counter, const Matcher *matcher);
/* For all the pairs, before anything else flags their build rows. */
void match_counter_add(MatchCounter *counter, int branch, const Pairs *pairs);
/* Moves the counts so far, and those of the matchers, to the profile. On the calling thread. */
void match_counter_report(MatchCounter *counter, Matcher *const *matchers);
