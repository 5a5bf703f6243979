/* file_sink.h: from a path and its options to a sink, which lives in the query's arena.
 *
 * The format is decided. Finishing the sink commits the output. */
#pragma once
#include "catalog/file_format.h"

/* To a file, to `-` for standard output, or with `partition_by` to a folder. */
MUST_CHECK Status file_sink_open(Query *query, const char *path, const Schema *schema,
                                 const FileOptions *options, Sink **out, Error *err);
/* To a descriptor that stays the caller's. */
MUST_CHECK Status file_sink_adopt(Query *query, int descriptor, const Schema *schema,
                                  const FileOptions *options, Sink **out, Error *err);
