/* index_match.h: what a scan's filters ask of one index. */
#pragma once
#include "plan/optimize/rewrite.h"
#include "store/table_source.h"

typedef struct {
    const Object *index;
    IndexRanges ranges;
    Exprs conditions; /* the filters that the ranges stand for */
    bool exact;       /* so that those need not be tested again */
    int fixed_count;  /* this many first columns of the index have one value in all the ranges */
    bool unique;      /* each range holds at most one row */
} IndexMatch;

MUST_CHECK Status index_match(Optimizer *optimizer, const ScanPlan *scan, const Object *index,
                              IndexMatch *out, Error *err);

/* Whether walking the match's ranges gives the scan's rows in that order, and if so which way. */
bool index_gives_order(const ScanPlan *scan, const IndexMatch *match, const SortKeys *order,
                       Direction *direction);

/* The scan's id for a column of its table, or NO_COLUMN if it does not read it. */
ColumnId scan_column_id(const ScanPlan *scan, int position);
/* The constant that one of the scan's filters makes the column equal to, or NULL. */
const Expr *scan_column_constant(const ScanPlan *scan, ColumnId id);
/* Whether the filters give every column of a unique index a constant. */
bool scan_finds_one_row(const ScanPlan *scan);
