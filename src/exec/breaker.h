/* breaker.h: the operators that see all their input before they give a row.
 *
 * Each is a Sink for its input and, once that is finished, a Source of its output. */
#pragma once
#include "base/work_area.h"
#include "column/sink.h"
#include "exec/profile.h"
#include "plan/plan.h"

typedef struct {
    Query *query;
    Arena *arena; /* the operator lives here; workers take children of it */
    const Plan *plan;
    const PlanNode *node;
    const Schema *input; /* of the batches written; it may have columns that the node ignores */
    double input_rows;   /* an estimate */
    WorkArea *area;
    NodeProfile *profile; /* for `memory_bytes` and `method`; rows and time are counted outside */
} BreakerSpec;

typedef struct {
    Sink *sink;
    /* Its columns are the node's `output`, in that order. Their facts and the row count are set
     * by the time the sink is finished. It may be scanned only once: an aggregation or set
     * operation finishes each partition as it is read, and then frees it. Their row counts are
     * estimates. */
    Source *source;
} Breaker;

MUST_CHECK Status aggregate_create(const BreakerSpec *spec, Breaker *out, Error *err);
MUST_CHECK Status sort_create(const BreakerSpec *spec, Breaker *out, Error *err);
MUST_CHECK Status window_create(const BreakerSpec *spec, Breaker *out, Error *err);

/* INTERSECT and EXCEPT. `spec->input` is lined up with the node's `set.columns`, has their ids, and
 * its facts hold for both inputs. The left input goes to `out->sink`; when that is finished, the
 * right goes to `*right`; when that is finished too, the source is ready. */
MUST_CHECK Status set_operation_create(const BreakerSpec *spec, Breaker *out, Sink **right,
                                       Error *err);
