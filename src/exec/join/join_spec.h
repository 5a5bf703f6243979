/* join_spec.h: a join as it runs: in terms of build and probe, with every key a plain column. */
#pragma once
#include "exec/profile.h"

typedef enum { BUILD, PROBE } Role;

/* `columns[BUILD] op columns[PROBE]` */
typedef struct {
    ColumnId columns[2];
    CompareOp op;
} ColumnComparison;
typedef LIST(ColumnComparison) ColumnComparisons;

/* As JoinBranch in plan.h. */
typedef struct {
    ColumnComparisons keys, ranges;
    ColumnId filters[2];  /* by Role: a boolean column, or NO_COLUMN */
    const Expr *residual; /* the ranges included; may be NULL */
    bool unknown;
} Branch;

/* What a join gives of one side's rows, besides any pairs. */
typedef enum {
    KEEP_NONE,
    KEEP_PADDED,    /* those with no partner, with NULL for the other side */
    KEEP_MATCHED,   /* semi join */
    KEEP_UNMATCHED, /* anti join */
    KEEP_MARKED,    /* all, each with its mark */
} Keep;

typedef struct {
    LIST(Branch) branches; /* those that are `unknown` last */
    bool gives_pairs;
    Keep keeps[2];       /* by Role */
    bool single_partner; /* a probe row's second partner is an error */
    bool nearest;        /* only a probe row's nearest partner, by the one range, counts */
    ColumnId mark;
    ColumnIds output;
    NodeProfile *profile;
} JoinSpec;
