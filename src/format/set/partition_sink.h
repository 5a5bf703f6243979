/* partition_sink.h: writes rows to a tree of `key=value` folders, with one file in each.
 *
 * Workers first sort rows into logs, which spill. Then each writes one partition at a time, so
 * memory and descriptors do not grow with the number of files. Rows keep their order. */
#pragma once
#include "column/sink.h"
#include "format/output_file.h"

enum { MAX_PARTITIONS = 100000 };

/* Makes the sink for one file, which one worker then gives one morsel and finishes. So it must
 * not use query_parallel. */
typedef Status FileSinkMaker(const void *argument, Query *query, Arena *arena, const Schema *schema,
                             OutputFile *file, Sink **out, Error *err);

typedef struct {
    const char *folder;
    bool may_replace;
    const char *const *keys; /* names of columns, which the files then lack */
    int key_count;
    const char *file_name;
    FileSinkMaker *make_sink;
    const void *argument;
} Partitioning;

/* What `partitioning` points to must outlive the sink. */
MUST_CHECK Status partition_sink_create(Query *query, Arena *arena, const Schema *schema,
                                        const Partitioning *partitioning, Sink **out, Error *err);
