/* sorted_run.h: rows in order on disk, in blocks whose first keys stay in memory.
 *
 * A run's last row is a block of its own, so that those keys also say where the run ends. */
#pragma once
#include "exec/rows/row_buffer.h"
#include "exec/sort/row_order.h"

typedef struct SortedBlock SortedBlock;
struct SortedBlock {
    SortedBlock *next;
    RowExtent extent;
    const char *fence; /* its first row, of which only the keys may be read */
    int cut_key;       /* the first key whose text the fence cuts short, or the number of keys */
    /* Set by whoever merges it. */
    int run;
    uint64_t first; /* its first row's position in the run */
};

/* Zeroed, it has no rows. */
typedef struct {
    SortedBlock *first, *last;
    bool as_written; /* the rows came in order, so their morsels ascend */
} SortedRun;
typedef LIST(SortedRun) SortedRuns;

/* Adds the blocks of a run whose rows all come later. */
void sorted_run_extend(SortedRun *run, SortedRun more);

/* The memory that it takes to work on the block. */
static inline size_t sorted_block_size(const RowOrder *order, const SortedBlock *block) {
    return block->extent.bytes + block->extent.row_count * order->bytes_per_row;
}

/* Gives its first row, with whole keys. That may be read from disk into `room`. */
MUST_CHECK Status sorted_block_first_row(const RowOrder *order, const SortedBlock *block,
                                         Buffer *room, const char **out, Error *err);
/* Compares the first rows of two blocks by their fences. False if those are too short to tell. */
bool sorted_block_compare(const RowOrder *order, const SortedBlock *a, const SortedBlock *b,
                          int *sign);

/* One worker's file of runs. */
typedef struct RunWriter RunWriter;

/* Thread-safe. The writer and its runs live as long as `arena`. */
MUST_CHECK Status run_writer_create(Query *query, Arena *arena, const RowOrder *order,
                                    RunWriter **out, Error *err);
/* Its blocks suit a worker that may hold `share_bytes`. Rows that lack their last field, the
 * morsel, have it as their entries' words. */
MUST_CHECK Status run_writer_write(RunWriter *writer, const SortedRows *rows, size_t share_bytes,
                                   SortedRun *out, Error *err);
/* Bytes on disk, and in memory. Both accept NULL. */
uint64_t run_writer_spilled_size(const RunWriter *writer);
size_t run_writer_size(const RunWriter *writer);
