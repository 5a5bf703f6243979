/* sorter.h: takes rows from all workers and gives them in order, for ORDER BY, windows and the
 * aggregates that depend on order.
 *
 * Rows stay where the workers put them; what is sorted (entry_sort.h) is a word of each key beside
 * the row's address. The sort is stable: rows that tie keep the order of their morsels.
 *
 * Under a limit, a worker that holds several times the rows needed sorts them and keeps only the
 * first. The last of those is then a bound, against which a new row usually fails on one word. */
#pragma once
#include "exec/sort/sorted_rows.h"
#include "plan/plan.h"

typedef struct Sorter Sorter;

typedef struct {
    const Schema *input; /* of the batches to come */
    SortKeys keys;       /* perhaps none */
    ColumnIds carried;   /* kept besides the keys; ids that the input lacks are ignored */
    uint64_t limit;      /* only this many first rows are needed, or NO_LIMIT */
} SorterOptions;

MUST_CHECK Status sorter_create(Query *query, Arena *arena, const SorterOptions *options,
                                Sorter **out, Error *err);
/* Takes the batch's `count` listed `rows`, or all if that is NULL. Calls may overlap if their
 * `worker_id`s differ; each worker's morsels ascend. */
MUST_CHECK Status sorter_write(Sorter *sorter, int worker_id, size_t morsel, const Batch *batch,
                               const uint32_t *rows, uint32_t count, Error *err);
/* On the calling thread, after all writes. Adds the bytes held to `*memory_bytes`. */
MUST_CHECK Status sorter_finish(Sorter *sorter, size_t *memory_bytes, Error *err);

/* Its schema is there from the start, and its rows once the sorter is finished. */
const SortedRows *sorter_rows(const Sorter *sorter);
