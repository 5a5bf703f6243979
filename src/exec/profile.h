/* profile.h: what each operator of one run did, as counted.
 *
 * Workers count for themselves, per batch, and their counts are added here when a pipeline ends. */
#pragma once
#include "plan/plan.h"

/* A join's filter, as applied in one scan. */
typedef struct {
    int join_id;
    const char *method; /* "range", "bitmap" or "bloom" */
    uint64_t rows_tested, rows_passed;
    bool switched_off; /* it removed too little to pay */
} JoinFilterProfile;

typedef struct {
    uint64_t rows_read; /* before any filter */
    uint64_t morsels, morsels_skipped;
    LIST(JoinFilterProfile) join_filters;
} ScanProfile;

typedef struct {
    Side build;
    /* What it started as and what it became, once real sizes were known. */
    JoinMethod began_as, ran_as;
    bool swapped;     /* the planned build side proved to be the larger one */
    int sorted_sides; /* of a merge: those that had not come in order */
    uint64_t build_rows, build_bytes, probe_rows;
    /* If it was partitioned, over all levels. */
    uint64_t partitions, swapped_partitions, hot_keys, blocks;
} JoinProfile;

typedef struct {
    uint64_t starts;  /* 0 if it never ran */
    uint64_t rows;    /* given to the node above */
    uint64_t time_ns; /* in this node alone, summed over workers */
    size_t memory_bytes;
    uint64_t temp_bytes; /* written to disk */
    int passes;          /* the most times that a row went to disk: 0 is OPTIMAL, 1 is ONE PASS */
    const char *method;  /* a constant string that says how it ran, or NULL */
    ScanProfile scan;
    JoinProfile join;
} NodeProfile;

typedef struct {
    NodeProfile *nodes; /* by PlanNode.id */
    /* Of the pipeline now running. Any thread may read them, for a progress bar. */
    atomic_size_t morsels_done, morsels_total;
} Profile;
