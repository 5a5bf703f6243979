/* table_rows.h: reads a join table's rows back as a stream. */
#pragma once
#include "exec/join/join_table.h"
#include "exec/stream.h"

/* The build rows that a join gives once all probing is over: the unmatched rows of an outer join,
 * or the result of a semi, anti or mark join whose left side was built. Adds them as a last segment
 * to a stream that has the columns of the spec's output. */
MUST_CHECK Status stream_add_kept_rows(Stream *stream, const JoinTable *table, Error *err);

/* Adds the rows of a table that is finished but not sealed, to a stream whose columns are some that
 * were written to it: those that the spec names. `unindexed` chooses the rows that can match
 * nothing, whose keys are then arbitrary, or else the others. */
MUST_CHECK Status stream_add_table_rows(Stream *stream, const JoinTable *table, bool unindexed,
                                        Error *err);
