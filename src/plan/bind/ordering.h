/* ordering.h: what follows a select list: DISTINCT, ORDER BY, OFFSET and LIMIT. */
#pragma once
#include "plan/bind/binder.h"

typedef struct {
    SortKeys keys;
    ColumnIds distinct_on;
} Ordering;

/* The block's items must be columns of the context's stage, which also takes the other keys. */
MUST_CHECK Status bind_ordering(Context context, const AstQuery *query, const AstSelect *select,
                                Ordering *out, Error *err);

/* DISTINCT and ORDER BY. */
MUST_CHECK Status ordering_apply(Block *block, const AstSelect *select, const Ordering *ordering,
                                 BoundQuery *bound, Error *err);
MUST_CHECK Status limit_apply(Block *block, const AstQuery *query, BoundQuery *bound, Error *err);
