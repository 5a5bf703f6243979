/* ORDER BY, with or without a limit: a sorter (sorter.h) and nothing else. */
#include "exec/sort/sorted_source.h"

static Status finish(Sink *sink, Error *err) {
    return sorted_source_finish(OWNER_OF(sink, SortedSource, sink), err);
}

Status sort_create(const BreakerSpec *spec, Breaker *out, Error *err) {
    static const SortedOps ops = {"sort", finish, NULL, sizeof(SortedReader)};
    const SortPlan *plan = &spec->node->sort;
    SorterOptions options = {spec->input, plan->keys, spec->node->output, .limit = plan->limit};
    SortedSource *source;
    TRY(ALLOC(spec->arena, source, 1, err));
    TRY(sorted_source_init(source, spec, &ops, options, err));
    source->sink.satisfied = plan->limit == 0;
    spec->profile->method = plan->limit == NO_LIMIT ? "radix" : "top-N";
    *out = (Breaker){&source->sink, &source->base.base};
    return OK;
}
