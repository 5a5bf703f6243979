/* summary.h: what is known of a stored table's rows as a whole.
 *
 * It is written with the rows, so each snapshot has the summary that is true of it. */
#pragma once
#include "store/store.h"

typedef struct {
    uint64_t value_count; /* those not NULL */
    uint64_t text_bytes;
    int64_t min, max; /* for columns held as int32 or int64, once there is a value */
    int64_t scale;    /* for a column of free scale: the decimals that its values need */
} ColumnSummary;

typedef struct {
    uint64_t row_count;
    uint64_t next_row_id; /* above that of every row */
    ColumnSummary columns[];
} Summary;

/* A copy in `arena`. */
MUST_CHECK Status summary_read(Arena *arena, const Snapshot *snapshot, const Object *table,
                               Summary **out, Error *err);
/* `summary` must live as long as the query's arena. */
MUST_CHECK Status summary_write(Transaction *transaction, const Object *table,
                                const Summary *summary, Error *err);
MUST_CHECK Status summary_drop(Transaction *transaction, const Object *table, Error *err);

void summary_add_rows(Summary *summary, const Table *table, Entries rows);
ColumnFacts summary_facts(const Summary *summary, const Table *table, int column);
