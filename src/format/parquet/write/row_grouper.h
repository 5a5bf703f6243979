/* row_grouper.h: gathers the batches of morsels into row groups of consecutive rows.
 *
 * A footer may list row groups in another order than the file holds them, so no worker ever waits
 * for an earlier morsel. Morsels with too few rows for a group are joined to their neighbours as
 * those end. The rows held are a few groups' worth per worker. Calls follow column/sink.h. */
#pragma once
#include "format/parquet/write/pending_rows.h"

typedef struct RowGrouper RowGrouper;

/* Takes a row group, which it may scramble. Calls that overlap have different worker ids. */
typedef Status GroupHandler(void *argument, int worker_id, PendingRows *rows, Error *err);

/* `group_rows` is the most rows in a group, or 0 to leave the choice open. */
MUST_CHECK Status row_grouper_create(const Query *query, Arena *arena, const Schema *schema,
                                     uint64_t group_rows, GroupHandler *handler, void *argument,
                                     RowGrouper **out, Error *err);
MUST_CHECK Status row_grouper_write(RowGrouper *grouper, int worker_id, size_t morsel,
                                    const Batch *batch, Error *err);
MUST_CHECK Status row_grouper_end_morsel(RowGrouper *grouper, int worker_id, size_t morsel,
                                         Error *err);
/* Hands over the rows that are left, as worker 0. */
MUST_CHECK Status row_grouper_finish(RowGrouper *grouper, Error *err);
