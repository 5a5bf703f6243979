/* ipc_source.h: an open Arrow file, as its scans see it. */
#pragma once
#include "column/source.h"
#include "format/arrow/ipc_message.h"

typedef struct {
    uint64_t offset;
    int64_t id;
    bool is_delta; /* it adds to the one before with its id, rather than replacing it */
} IpcDictionary;

typedef struct {
    uint64_t offset;
    int64_t row_count, morsel_rows;
    uint32_t window_rows;
    int dictionary_count; /* those that hold for it, among the file's */
} IpcBatch;

typedef struct {
    Source source;
    const InputFile *file;
    IpcFields fields;
    LIST(IpcDictionary) dictionaries;
    LIST(IpcBatch) batches;     /* those that have rows */
    LIST(size_t) first_morsels; /* by batch */
    size_t morsel_count;
} IpcSource;

MUST_CHECK Status ipc_open_scan(Source *source, Query *query, Arena *arena,
                                const ScanRequest *request, Scan **out, Error *err);
