/* entry_matches.h: for a lone text key that comes as codes, looks each dictionary entry up once. */
#pragma once
#include "exec/join/join_table.h"

typedef struct EntryMatches EntryMatches;

/* Gives NULL unless the branch has one text key, and its rows lie in buckets. For one worker. */
MUST_CHECK Status entry_matches_create(Arena *arena, const JoinTable *table, int branch,
                                       EntryMatches **out, Error *err);

/* Like join_index_search, but the keys of the hits are known to be equal. Returns false, having
 * done nothing, until the key's dictionary has served enough rows to repay the look-ups. */
bool entry_matches_search(EntryMatches *matches, KeyInput *input, const Batch *batch,
                          IndexSearch *search);
