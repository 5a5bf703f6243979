/* csv.h: CSV files as sources and sinks. */
#pragma once
#include "column/sink.h"
#include "column/source.h"
#include "format/output_file.h"

typedef enum { HEADER_DETECT, HEADER_PRESENT, HEADER_ABSENT } CsvHeader;

/* Zeroed, a reader decides from the file, and a writer uses commas and a header. */
typedef struct {
    char separator;
    CsvHeader header;
} CsvOptions;

/* Reads the first rows. The source lives in `arena`, may serve later queries, and does not keep
 * `query`. */
MUST_CHECK Status csv_open(Query *query, Arena *arena, const char *path, const CsvOptions *options,
                           Source **out, Error *err);

/* Finishing the sink commits `file`. */
MUST_CHECK Status csv_create_sink(Query *query, Arena *arena, const Schema *schema,
                                  const CsvOptions *options, OutputFile *file, Sink **out,
                                  Error *err);
