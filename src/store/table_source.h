/* table_source.h: a table as a Source. Rows come in the order of their insertion. */
#pragma once
#include "store/store.h"

/* The rows that `table` has in `snapshot`, which must outlive `arena`'s use of the source. */
MUST_CHECK Status table_source_open(Arena *arena, const Snapshot *snapshot, const Object *table,
                                    Source **out, Error *err);
