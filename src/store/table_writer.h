/* table_writer.h: changes that keep a table's rows, indexes and summary in step.
 *
 * They go to the transaction's write set, a batch at a time. The caller holds the table's lock, and
 * the locks of the rows that it updates or deletes. A new unique key waits for any transaction that
 * has written or deleted the same key. After a failure the caller must take the transaction back
 * to a mark. */
#pragma once
#include "store/transaction.h"

typedef struct TableWriter TableWriter;

/* The writer lives in the query's arena. `table` is not columnar, and is in `snapshot`. */
MUST_CHECK Status table_writer_open(Transaction *transaction, Query *query,
                                    const Snapshot *snapshot, const Object *table,
                                    TableWriter **out, Error *err);

/* A batch has the table's columns, in their stored types. */

/* `row_ids`, which may be NULL, gets the ids of the new rows. */
MUST_CHECK Status table_insert(TableWriter *writer, const Batch *batch, int64_t *row_ids,
                               Error *err);
/* A column whose `data` is NULL keeps its values. The row ids differ. */
MUST_CHECK Status table_update(TableWriter *writer, const int64_t *row_ids, const Batch *batch,
                               Error *err);
MUST_CHECK Status table_delete(TableWriter *writer, const int64_t *row_ids, uint32_t count,
                               Error *err);

enum { NO_CONFLICT = -1, CONFLICT_IN_BATCH = -2 };

/* For ON CONFLICT: gives for each row the id of a row that has its key in one of the unique
 * `indexes`; or CONFLICT_IN_BATCH if an earlier row of the batch that has NO_CONFLICT has it. */
MUST_CHECK Status table_find_conflicts(TableWriter *writer, const Objects *indexes,
                                       const Batch *batch, int64_t *row_ids, Error *err);

/* Writes the entries of a new index, for the rows that its table has now. */
MUST_CHECK Status table_fill_index(Transaction *transaction, Query *query, const Object *table,
                                   const Object *index, Error *err);
