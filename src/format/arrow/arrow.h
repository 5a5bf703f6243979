/* arrow.h: Arrow IPC files and streams, as sources and sinks. */
#pragma once
#include "column/sink.h"
#include "column/source.h"
#include "format/input_file.h"
#include "format/output_file.h"

/* Reads the schema, and where the batches lie. The source lives in `arena`, may serve later
 * queries, and does not keep `query`. */
MUST_CHECK Status arrow_open(Query *query, Arena *arena, const InputFile *file, Source **out,
                             Error *err);

typedef struct {
    bool is_stream;          /* it has no footer */
    Compression compression; /* of each buffer: none, LZ4 or zstd */
} ArrowOptions;

/* Finishing the sink commits `file`. */
MUST_CHECK Status arrow_create_sink(Query *query, Arena *arena, const Schema *schema,
                                    const ArrowOptions *options, OutputFile *file, Sink **out,
                                    Error *err);
