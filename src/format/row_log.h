/* row_log.h: rows kept in the order of their morsels, in memory or in a temporary file.
 *
 * A worker has one shelf, and on it any number of logs, such as one for each partition. Later any
 * thread may replay several workers' logs as one. */
#pragma once
#include "base/buffer.h"
#include "base/temp_file.h"
#include "column/vector.h"

typedef struct {
    const char *bytes; /* NULL if they are in the shelf's file */
    uint64_t offset;
    size_t length;
} LogExtent;

typedef struct LogShelf LogShelf;

typedef struct {
    const LogShelf *shelf;
    Buffer *tail; /* the newest rows */
    LIST(LogExtent) extents;
} RowLog;

/* The columns of a row that are logged. */
typedef struct {
    const int *positions; /* in a batch */
    const size_t *widths; /* 0 for text */
    int count;
} LogColumns;

struct LogShelf {
    const Query *query;
    Arena *arena;
    size_t limit_bytes;
    size_t tail_bytes, kept_bytes;
    TempFile *file;
    LIST(RowLog *) logs;
};

/* `positions` must outlive the result. */
MUST_CHECK Status log_columns_create(Arena *arena, const Schema *schema, const int *positions,
                                     int count, LogColumns *out, Error *err);
/* The shelf gets an arena of its own, a child of `parent`, and a worker's share of the memory. */
MUST_CHECK Status log_shelf_create(const Query *query, Arena *parent, LogShelf *out, Error *err);
MUST_CHECK Status row_log_create(LogShelf *shelf, RowLog **out, Error *err);
/* Appends the values of one row. Rows that are the same have the same bytes. */
MUST_CHECK Status row_log_encode(Buffer *out, const LogColumns *columns, const Batch *batch,
                                 uint32_t row, Error *err);
/* Row i goes to `logs[i]`, which is on the shelf. A shelf's morsels ascend. */
MUST_CHECK Status row_log_append(LogShelf *shelf, RowLog *const *logs, size_t morsel,
                                 const LogColumns *columns, const Batch *batch, Error *err);

typedef Status BatchHandler(void *argument, const Batch *batch, Error *err);

/* Gives out the rows of all the logs, by morsel, in batches of the logged columns. */
MUST_CHECK Status row_log_replay(Arena *scratch, const RowLog *const *logs, int count,
                                 const LogColumns *columns, BatchHandler *handle, void *argument,
                                 Error *err);
