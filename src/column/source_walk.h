/* source_walk.h: all rows and columns of a source, in order, on the calling thread. */
#pragma once
#include "column/source.h"

typedef struct SourceWalk SourceWalk;

/* The walk lives in `arena`. */
MUST_CHECK Status source_walk_open(Query *query, Arena *arena, Source *source, SourceWalk **out,
                                   Error *err);
/* NULL after the last. The batch lives until the next call. */
MUST_CHECK Status source_walk_next(SourceWalk *walk, const Batch **out, Error *err);
