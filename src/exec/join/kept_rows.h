/* kept_rows.h: the build rows that a join gives once all probing is over: the unmatched rows of an
 * outer join, or the result of a semi, anti or mark join whose left side was built. */
#pragma once
#include "exec/join/join_table.h"
#include "exec/stream.h"

/* Adds them as a last segment to a stream that has the columns of the spec's output. */
MUST_CHECK Status stream_add_kept_rows(Stream *stream, const JoinTable *table, Error *err);
