/* project.h: the steps that filter rows and compute columns. */
#pragma once
#include "exec/stream.h"
#include "plan/tree.h"

/* Appends a projection that gives the stream's column `from` the id `to`. */
MUST_CHECK Status projections_add_copy(const Stream *stream, Projections *projections,
                                       ColumnId from, ColumnId to, Error *err);

/* Makes the stream's columns exactly `projections`, which must live as long as the stream.
 * `profile` takes the time and the rows, and may be NULL. */
MUST_CHECK Status stream_project(Stream *stream, Projections projections, NodeProfile *profile,
                                 Error *err);

/* Makes the stream's columns those of `from`, in that order, under the ids of `to`. */
MUST_CHECK Status stream_rename(Stream *stream, const ColumnIds *from, const ColumnIds *to,
                                NodeProfile *profile, Error *err);

/* Keeps the rows where `condition` is true, and the columns of `output`. */
MUST_CHECK Status stream_filter(Stream *stream, const Expr *condition, const ColumnIds *output,
                                NodeProfile *profile, Error *err);
