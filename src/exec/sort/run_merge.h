/* run_merge.h: merges sorted runs by cutting them into chunks that any worker can sort by itself.
 *
 * The blocks of all runs are put in the order of their first rows, and that list is cut into
 * chunks. A chunk has the rows from its first block's first row up to the next chunk's. They lie
 * in its own blocks, and in one earlier block of each run that spans its start; it reads those,
 * trims them, and sorts the rest in cache. Rows that tie go by morsel, run and position, so the
 * merge is stable and any number of equal keys can be cut.
 *
 * What limits a merge is how many runs overlap, not how many there are, so input that came in
 * order never takes a second pass, and its chunks are only lined up by morsel. */
#pragma once
#include "exec/sort/sorted_run.h"

typedef struct RunMerge RunMerge;

typedef struct {
    const RowOrder *order;
    const KeyRange *ranges; /* by key, over all rows */
    /* None is empty, and those of one worker are in the order written. */
    const SortedRun *runs;
    int run_count;
    size_t chunk_bytes; /* the most that a worker should hold */
    bool must_merge;    /* even if too many runs overlap */
} MergeOptions;

/* The merge lives in `arena`. Gives NULL if more runs overlap than a chunk has room for. */
MUST_CHECK Status run_merge_create(Query *query, Arena *arena, const MergeOptions *options,
                                   RunMerge **out, Error *err);

size_t run_merge_chunk_count(const RunMerge *merge);
/* What the largest chunk takes. */
size_t run_merge_chunk_size(const RunMerge *merge);

/* Thread-safe. Gives the chunk's rows, perhaps none, in `arena`. */
MUST_CHECK Status run_merge_load(const RunMerge *merge, size_t chunk, Arena *arena, SortedRows *out,
                                 Error *err);
