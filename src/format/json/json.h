/* json.h: JSON files as sources and sinks. The rules are in docs/files.md. */
#pragma once
#include "column/sink.h"
#include "column/source.h"
#include "format/input_file.h"
#include "format/output_file.h"

/* Reads the files whole, to find their keys and types. `chunk_bytes` is how much a worker reads at
 * a time, or 0. The source lives in `arena`, may serve later queries, and does not keep `query`. */
MUST_CHECK Status json_open(Query *query, Arena *arena, InputFiles files, size_t chunk_bytes,
                            Source **out, Error *err);

/* Writes JSON Lines. Finishing the sink commits `file`. */
MUST_CHECK Status json_create_sink(Query *query, Arena *arena, const Schema *schema,
                                   OutputFile *file, Sink **out, Error *err);
