/* census.h: counts the rows that go into a written join and come out, without producing them.
 *
 * With only equalities, a join's size is the sum, over its keys, of the rows on the left times the
 * rows on the right, which takes time in proportion to the inputs. Other joins are counted pair by
 * pair, up to the number that makes a join a runaway. */
#pragma once
#include "diagnose/written_join.h"

/* Learns just enough to set `is_runaway`. */
void census_size(Inquiry *q, WrittenJoin *join);
/* Fills in the ledger, and tells whether it could. Asks nothing twice. */
bool census_count(Inquiry *q, WrittenJoin *join);
/* Adds the keys of the rows that found no partner, and the NULL keys. */
void census_count_lost_keys(Inquiry *q, WrittenJoin *join);
/* Adds the keys that make most pairs. `*out` has their values in its first columns. */
bool census_worst_keys(Inquiry *q, WrittenJoin *join, Answer *out);

Count census_rows(Inquiry *q, const QueryBlock *block, Input *input);

/* Whether some row of `side` has several partners. The join is counted. */
bool join_multiplies(const WrittenJoin *join, Side side);
bool join_is_many_to_many(const WrittenJoin *join);

/* The columns k1, k2, ... of a side's rows that pass its gate, in parentheses. */
const char *say_keys(Inquiry *q, WrittenJoin *join, Side side);
/* "a.k1, a.k2" for the prefix "a.". */
const char *say_key_list(Inquiry *q, const WrittenJoin *join, const char *prefix);
/* That the keys of `a` and `b` are equal. */
const char *say_keys_equal(Inquiry *q, const WrittenJoin *join);
