/* parquet.h: Parquet files as sources and sinks. */
#pragma once
#include "column/sink.h"
#include "column/source.h"
#include "format/input_file.h"
#include "format/output_file.h"

/* Reads the footer. The source lives in `arena`, may serve later queries, and does not keep
 * `query`. */
MUST_CHECK Status parquet_open(Query *query, Arena *arena, const InputFile *file, Source **out,
                               Error *err);

/* The value of `key` in the file's key-value metadata, in `arena`; NULL if it has none. */
MUST_CHECK Status parquet_read_metadata(Arena *arena, const InputFile *input, const char *key,
                                        const char **out, Error *err);

/* Zeroed, it is Snappy with row groups of the writer's choice. */
typedef struct {
    const char *compression; /* a codec's name, in any case */
    uint64_t row_group_rows;
    const char *metadata; /* "key=value" for the footer, or NULL; must outlive the sink */
} ParquetOptions;

/* Finishing the sink commits `file`. */
MUST_CHECK Status parquet_create_sink(Query *query, Arena *arena, const Schema *schema,
                                      const ParquetOptions *options, OutputFile *file, Sink **out,
                                      Error *err);
