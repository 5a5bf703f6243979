/* range_index.h: finds the rows of a long run that meet a join's inequalities, without trying all.
 *
 * Each run is sorted by the first inequality, so that its candidates are the run's last rows, the
 * nearest first. A tree of maxima then skips the stretches that fail the second. A probe costs a
 * logarithm plus its matches, however the periods overlap. A join with no equality is one run. */
#pragma once
#include "exec/join/join_index.h"
#include "exec/join/join_spec.h"

enum { RANGE_INDEX_MAX_RANGES = 2 }; /* any others are left to the residual */

typedef struct RangeIndex RangeIndex;

/* The build column of one inequality. */
typedef struct {
    ColumnComparison comparison;
    Column column;
    RowField field;
    const Dictionary *dictionary;
} RangeColumn;

/* Reorders the rows within the runs of `index`, in none of which the columns are NULL. With
 * `indirect`, those rows hold the addresses of the real ones. The result lives in `arena`. */
MUST_CHECK Status range_index_build(Query *query, Arena *arena, JoinIndex *index, bool indirect,
                                    const RangeColumn *columns, int column_count, RangeIndex **out,
                                    Error *err);

/* One worker's room for searching. */
typedef struct RangeSearch RangeSearch;

MUST_CHECK Status range_search_create(Arena *arena, const RangeIndex *ranges, const Schema *probe,
                                      RangeSearch **out, Error *err);
/* Cuts each hit down to the rows that meet the first inequality. `batch` must last while the hits
 * are expanded. */
void range_search_start(RangeSearch *search, const Batch *batch, Hits *hits);
/* As the kernel `expand`, leaving out the rows that fail the second inequality. */
uint32_t range_search_expand(const RangeSearch *search, const Hits *hits, uint32_t quota,
                             uint32_t limit, HitCursor *cursor, uint32_t *probe_rows, char **rows);
