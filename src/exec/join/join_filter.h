/* join_filter.h: a sealed table's keys, as a test that the probe side's scans can apply.
 *
 * It never rejects a row that has a partner. Morsels are judged by the keys' range, or by each key
 * if they are few integers, and rows by the exact bitmap of a dense index or the Bloom filter of a
 * hashed one. */
#pragma once
#include "column/vector.h"
#include "exec/join/join_index.h"
#include "exec/profile.h"
#include "exec/rows/key_coder.h"

typedef struct {
    int join_id;
    const KeyCoder *coder;
    const JoinIndex *index;
} JoinFilter;

/* A filter at some place in the plan, with its keys in terms of the columns there. */
typedef struct {
    const JoinFilter *filter;
    Exprs keys;
    /* An expression that can fail lies between here and the join, so the filter may not be put
     * where removing a row makes another appear, as under an outer or anti join. */
    bool only_removes;
    bool forced; /* by a hint: it stays on even if it removes little */
} PlacedFilter;
typedef LIST(PlacedFilter) PlacedFilters;

/* The bits of a large Bloom filter are counted only if `detailed`. */
FilterShape join_filter_shape(const JoinFilter *filter, bool detailed);
/* False if it has only a range. */
bool join_filter_tests_rows(const JoinFilter *filter);

/* Lists the rows that may have a partner in `rows`, a batch_array. Returns how many. */
uint32_t join_filter_select(const JoinFilter *filter, const Vector *keys, uint32_t count,
                            uint32_t *rows);

/* False only if no row within `bounds`, which has an item per column of `schema`, has a partner. */
bool join_filter_may_pass(const PlacedFilter *placed, const Schema *schema, const Bounds *bounds);
