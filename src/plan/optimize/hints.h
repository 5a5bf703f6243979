/* hints.h: the hints of a statement, from their names to their effect on the plan.
 *
 * Those about order guide the search for it. The others are applied to the finished tree, to the
 * join that brings their tables together with others. Each ends in Plan.hints with its outcome. */
#pragma once
#include "plan/optimize/rewrite.h"

/* In the order in which they are applied, so that of two that conflict the earlier kind wins. */
typedef enum {
    HINT_ORDERED,
    HINT_LEADING,
    HINT_SWAP,
    HINT_NO_SWAP,
    HINT_BROADCAST,
    HINT_MERGE,
    HINT_SHUFFLE_HASH,
    HINT_DISTRIBUTE,
    HINT_LOOP,
    HINT_HASH,
    HINT_NO_FILTER,
    HINT_FILTER,
    HINT_INDEX,
    HINT_PARALLEL,
    HINT_GATHER,

} HintKind;

/* By table number: whether a leaf of that table is meant. */
typedef const bool *TableSet;
typedef LIST(TableSet) TableSets;

struct Hint {
    HintKind kind;
    int reported;    /* its position in Plan.hints */
    TableSet tables; /* all that it names; NULL if none */
    /* An order: the sets that are to be joined before they meet another table, inner ones first. */
    TableSets groups;
    TableSet first_pair[2];
    int degree;        /* of HINT_PARALLEL; 0 for all threads */
    const char *index; /* of HINT_INDEX; "" for any */
    enum { SEND_HASH, SEND_OTHERS, SEND_NAMED, SEND_AS_STORED } distribution;
};

/* hint_reading.c: fills Optimizer.hints from Plan.hint_comments. Comes before all rewrites. */
MUST_CHECK Status read_hints(Optimizer *optimizer, Error *err);

/* hints.c */

/* The leaves under `node` that are of the set. */
int count_leaves_in(const PlanNode *node, TableSet tables);
/* Needs the joins' branches. */
MUST_CHECK Status apply_hints(Optimizer *optimizer, Error *err);
/* Once indexes are chosen: tells whether those asked for were. */
void judge_index_hints(const Optimizer *optimizer);
