/* sorted_spool.h: the sort operator, for operators that need rows of their own in order. */
#pragma once
#include "exec/breaker.h"
#include "exec/rows/spool.h"

typedef struct {
    const Schema *input; /* of the batches to be written; must outlive the sort */
    SortKeys keys;
    ColumnIds output;
    double row_count;
} SortRequest;

/* The sort lives in `arena`, and has a work area of its own. */
MUST_CHECK Status inner_sort_create(Query *query, Arena *arena, const SortRequest *request,
                                    Breaker *out, Error *err);

/* Replaces `*part` with one whose pieces have the same rows in order. It lives in `arena`. */
MUST_CHECK Status spool_part_sort(Query *query, Arena *arena, Profile *profile, WorkArea *area,
                                  SortKey key, SpoolPart *part, Error *err);
