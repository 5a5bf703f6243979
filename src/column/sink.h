/* sink.h: anything that rows can be written to: a file, a table, a join's build side.
 *
 * Workers write at the same time, each with its own id, below the query's worker_count. Morsels
 * are numbered from 0 in row order and begun in that order. A worker writes all the batches of one
 * morsel, perhaps none, then ends it; unless the query fails or the sink is satisfied, every morsel
 * is ended exactly once. A sink that waits for an earlier morsel must keep calling
 * query_check_running. A sink never finished is cleaned up by its arena.
 *
 * Implementations put Sink first in their own struct. */
#pragma once
#include "base/query.h"
#include "column/schema.h"
#include "column/vector.h"

typedef struct Sink Sink;

typedef struct {
    /* `batch` has at least one row, and lives only during the call. */
    Status (*write)(Sink *sink, int worker_id, size_t morsel, const Batch *batch, Error *err);
    /* NULL if the sink has no use for it. */
    Status (*end_morsel)(Sink *sink, int worker_id, size_t morsel, Error *err);
    /* Once, on the calling thread, after all writes. It may use query_parallel. May be NULL. */
    Status (*finish)(Sink *sink, Error *err);
} SinkOps;

struct Sink {
    const SinkOps *ops;
    bool keeps_order;      /* rows end up in morsel order */
    atomic_bool satisfied; /* set by the sink when further rows would change nothing */
};
