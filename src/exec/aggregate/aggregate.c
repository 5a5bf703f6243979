/* GROUP BY and DISTINCT: a grouping (grouping.h) with a stream for each kind of row that the
 * aggregates see.
 *
 * Most aggregates see the input's rows. Those with DISTINCT see the distinct combinations of the
 * keys and their arguments, which a grouping of its own finds first; so one group with many values
 * is shared among the workers like any other work. Those that depend on order are worked out from a
 * sort (ordered_aggregate.h), and their results come in as one more stream. */
#include "exec/aggregate/aggregate_function.h"
#include "exec/aggregate/group_reader.h"
#include "exec/aggregate/ordered_aggregate.h"

/* Aggregates that see the same rows. */
typedef struct {
    Schema columns;
    Grouping *distinct; /* by `columns`; NULL for the input's own rows */
    GroupStream *distinct_stream;
    Accumulators set;
    GroupStream *stream; /* may be NULL */
    int stream_index;
    LIST(OrderedAggregates *) ordered;
} Feed;

/* Where a column of the output comes from. */
typedef struct {
    int key; /* or -1 */
    AggregateFunction function;
    const int *stream_index;
} Output;

/* The stream of the results of some ordered aggregates. */
typedef struct {
    OrderedAggregates *ordered;
    Accumulators set;
    GroupStream *stream;
    int stream_index;
} OrderedResults;

typedef struct {
    GroupSource source;
    Sink sink;
    BreakerSpec spec;
    Schema keys;
    LIST(Feed *) feeds; /* the first is the input's */
    LIST(OrderedResults *) results;
    Output *outputs;
} Aggregation;

static Status write_feed(Feed *feed, int worker_id, size_t morsel, const Batch *batch, Error *err) {
    if (feed->stream) TRY(group_stream_write(feed->stream, worker_id, batch, err));
    for (int i = 0; i < feed->ordered.count; i++)
        TRY(ordered_aggregates_write(feed->ordered.items[i], worker_id, morsel, batch, err));
    return OK;
}

static Status write_input(Sink *sink, int worker_id, size_t morsel, const Batch *batch,
                          Error *err) {
    Aggregation *aggregation = OWNER_OF(sink, Aggregation, sink);
    for (int i = 1; i < aggregation->feeds.count; i++)
        TRY(group_stream_write(aggregation->feeds.items[i]->distinct_stream, worker_id, batch,
                               err));
    return write_feed(aggregation->feeds.items[0], worker_id, morsel, batch, err);
}

typedef struct {
    GroupPartition *partition;
    VectorSpace *spaces;
    Vector *columns;
    uint32_t *groups;
} DistinctReader;

typedef struct {
    Feed *feed;
    DistinctReader *readers; /* by worker */
} DistinctPass;

static Status open_distinct_reader(const Feed *feed, DistinctReader *reader, Error *err) {
    Arena *arena;
    TRY(arena_create_child(feed->distinct->scheme.arena, &arena, err));
    TRY(vector_spaces_create(arena, &feed->columns, &reader->spaces, err));
    TRY(ALLOC(arena, reader->columns, feed->columns.count, err));
    TRY(ALLOC_BATCH(arena, reader->groups, err));

    return group_partition_create(feed->distinct, &reader->partition, err);
}

static Status feed_distinct_rows(void *argument, int worker_id, size_t task, Error *err) {
    const DistinctPass *pass = argument;
    DistinctReader *reader = &pass->readers[worker_id];
    if (!reader->partition) TRY(open_distinct_reader(pass->feed, reader, err));
    GroupPartition *partition = reader->partition;
    TRY(group_partition_load(partition, (uint32_t)task, err));
    while (partition->group_count) {
        for (uint32_t first = 0; first < partition->group_count; first += partition->window_rows) {
            TRY(query_check_running(partition->grouping->scheme.query, err));
            Batch batch = {reader->columns,
                           MIN(partition->group_count - first, partition->window_rows)};
            for (uint32_t i = 0; i < batch.count; i++) reader->groups[i] = first + i;
            for (int i = 0; i < pass->feed->columns.count; i++)
                reader->columns[i] = group_table_read(partition->table, i, reader->groups,
                                                      batch.count, &reader->spaces[i]);
            TRY(write_feed(pass->feed, worker_id, task, &batch, err));
        }
        TRY(group_partition_next(partition, err));
    }
    return OK;
}

static Status finish_distinct(const BreakerSpec *spec, Feed *feed, Error *err) {
    Arena *arena = feed->distinct->scheme.arena;
    DistinctPass pass = {.feed = feed};
    TRY(ALLOC(arena, pass.readers, spec->query->worker_count, err));
    TRY(grouping_seal(feed->distinct, err));
    TRY(query_parallel(spec->query, feed->distinct->partition_count, feed_distinct_rows, &pass,
                       err));
    arena_destroy(arena);
    return OK;
}

static Status finish(Sink *sink, Error *err) {
    Aggregation *aggregation = OWNER_OF(sink, Aggregation, sink);
    const BreakerSpec *spec = &aggregation->spec;
    for (int i = 1; i < aggregation->feeds.count; i++)
        TRY(finish_distinct(spec, aggregation->feeds.items[i], err));
    for (int i = 0; i < aggregation->results.count; i++) {
        OrderedResults *results = aggregation->results.items[i];
        TRY(ordered_aggregates_finish(results->ordered, results->stream, err));
    }
    TRY(group_source_seal(&aggregation->source, err));

    Source *source = &aggregation->source.base.base;
    source->row_count_exact = aggregation->keys.count == 0;
    for (int i = 0; i < source->column_count; i++) {
        const Output *output = &aggregation->outputs[i];
        if (output->key >= 0) continue;
        source->columns[i].facts =
            aggregate_function_facts(&output->function, aggregation->source.grouping->totals.rows);
    }
    return OK;
}

static Status advance(Reader *base, uint32_t *row_count, Error *err) {
    GroupReader *reader = (GroupReader *)base;
    TRY(group_reader_refill(reader, err));
    uint32_t first = reader->next_group;
    uint32_t count = MIN(reader->partition->group_count - first, reader->partition->window_rows);
    for (uint32_t i = 0; i < count; i++) reader->window[i] = first + i;
    reader->next_group += count;
    *row_count = count;
    return OK;
}

static Status read_column(Reader *base, int column, const uint32_t *rows, uint32_t count,
                          Vector *out, Error *err) {
    GroupReader *reader = (GroupReader *)base;
    const Aggregation *aggregation = (const Aggregation *)reader->base.source;
    const Output *output = &aggregation->outputs[breaker_reader_output(&reader->base, column)];
    const uint32_t *groups = group_reader_choose(reader, rows, count);
    const VectorSpace *space = &reader->base.spaces[column];
    if (output->key < 0)
        return aggregate_function_result(&output->function,
                                         &reader->partition->states[*output->stream_index], groups,
                                         count, space, out, err);
    *out = group_table_read(reader->partition->table, output->key, groups, count, space);
    return OK;
}

static bool same_columns(const Schema *a, const Schema *b) {
    for (int i = 0; i < a->count; i++)
        if (schema_find(b, a->items[i].id) < 0) return false;
    return a->count == b->count;
}

static Status add_feed(Aggregation *aggregation, const Schema *columns, Feed **out, Error *err) {
    static const Accumulators none;
    const BreakerSpec *spec = &aggregation->spec;
    Feed *feed;
    TRY(ALLOC(spec->arena, feed, 1, err));
    feed->columns = *columns;
    if (aggregation->feeds.count) {
        Arena *arena;
        TRY(arena_create_child(spec->arena, &arena, err));
        TRY(grouping_create(spec, arena, columns, &feed->distinct, err));
        TRY(grouping_add_stream(feed->distinct, spec->input, &none, true, &feed->distinct_stream,
                                err));
    }
    *out = feed;
    return LIST_PUSH(spec->arena, aggregation->feeds, feed, err);
}

/* A filter is one more column to be distinct in: each value then passes it at most once. */
static Status find_feed(Aggregation *aggregation, const Aggregate *call, Feed **out, Error *err) {
    const BreakerSpec *spec = &aggregation->spec;
    *out = aggregation->feeds.items[0];
    if (!call->distinct) return OK;
    Schema columns = {0};
    for (int i = 0; i < aggregation->keys.count; i++)
        TRY(LIST_PUSH(spec->arena, columns, aggregation->keys.items[i], err));
    for (int i = 0; i < call->args.count; i++)
        TRY(schema_include(spec->arena, &columns, spec->input, call->args.items[i], err));
    for (int i = 0; aggregate_needs_order(call->kind) && i < call->order.count; i++)
        TRY(schema_include(spec->arena, &columns, spec->input, call->order.items[i].column, err));
    if (call->filter != NO_COLUMN)
        TRY(schema_include(spec->arena, &columns, spec->input, call->filter, err));
    for (int i = 1; i < aggregation->feeds.count; i++) {
        *out = aggregation->feeds.items[i];
        if (same_columns(&(*out)->columns, &columns)) return OK;
    }
    return add_feed(aggregation, &columns, out, err);
}

/* The results of the aggregates that can share a sort with `call`. */
static Status find_results(Aggregation *aggregation, Feed *feed, const Aggregate *call,
                           OrderedResults **out, Error *err) {
    const BreakerSpec *spec = &aggregation->spec;
    for (int i = 0; i < aggregation->results.count; i++) {
        *out = aggregation->results.items[i];
        if (ordered_aggregates_suit((*out)->ordered, &feed->columns, call)) return OK;
    }
    TRY(ALLOC(spec->arena, *out, 1, err));
    TRY(ordered_aggregates_create(spec, &feed->columns, &aggregation->keys, call, &(*out)->ordered,
                                  err));
    TRY(LIST_PUSH(spec->arena, feed->ordered, (*out)->ordered, err));
    return LIST_PUSH(spec->arena, aggregation->results, *out, err);
}

static Status bind_call(Aggregation *aggregation, const Aggregate *call, Output *output,
                        Error *err) {
    const BreakerSpec *spec = &aggregation->spec;
    const Column *result = &spec->plan->columns.items[call->id];
    Feed *feed;
    TRY(find_feed(aggregation, call, &feed, err));
    if (!aggregate_needs_order(call->kind)) {
        output->stream_index = &feed->stream_index;
        return aggregate_function_bind(spec->arena, &feed->set, &feed->columns, call, result->type,
                                       aggregation->keys.count == 0, &output->function, err);
    }
    OrderedResults *results;
    TRY(find_results(aggregation, feed, call, &results, err));
    TRY(ordered_aggregates_add(results->ordered, call, result, err));
    ColumnId id = call->id;
    Aggregate pick = {.kind = AGGREGATE_ANY_VALUE, .args = {&id, 1, 1}, .filter = NO_COLUMN};
    output->stream_index = &results->stream_index;
    return aggregate_function_bind(spec->arena, &results->set,
                                   ordered_aggregates_output(results->ordered), &pick, result->type,
                                   true, &output->function, err);
}

static Status bind_outputs(Aggregation *aggregation, Error *err) {
    const PlanNode *node = aggregation->spec.node;
    TRY(ALLOC(aggregation->spec.arena, aggregation->outputs, node->output.count, err));
    for (int i = 0; i < node->output.count; i++) {
        Output *output = &aggregation->outputs[i];
        output->key = schema_find(&aggregation->keys, node->output.items[i]);
        if (output->key >= 0) continue;
        const Aggregate *call = node->aggregate.aggregates.items;
        while (call->id != node->output.items[i]) call++;
        TRY(bind_call(aggregation, call, output, err));
    }
    return OK;
}

static Status add_streams(Aggregation *aggregation, Error *err) {
    Grouping *grouping = aggregation->source.grouping;
    /* Every feed has every group, so one with nothing to add up is needed only if none is left. */
    for (int i = aggregation->feeds.count - 1; i >= 0; i--) {
        Feed *feed = aggregation->feeds.items[i];
        if (feed->set.items.count == 0 && (i > 0 || grouping->inputs.count)) continue;
        feed->stream_index = grouping->inputs.count;
        TRY(grouping_add_stream(grouping, &feed->columns, &feed->set, true, &feed->stream, err));
    }
    for (int i = 0; i < aggregation->results.count; i++) {
        OrderedResults *results = aggregation->results.items[i];
        results->stream_index = grouping->inputs.count;
        TRY(grouping_add_stream(grouping, ordered_aggregates_output(results->ordered),
                                &results->set, true, &results->stream, err));
    }
    return OK;
}

Status aggregate_create(const BreakerSpec *spec, Breaker *out, Error *err) {
    static const SinkOps sink_ops = {.write = write_input, .finish = finish};
    static const ReaderOps reader_ops = {
        .seek = group_reader_seek, .advance = advance, .read = read_column};
    Aggregation *aggregation;
    TRY(ALLOC(spec->arena, aggregation, 1, err));
    aggregation->spec = *spec;
    aggregation->sink.ops = &sink_ops;
    TRY(breaker_source_init(&aggregation->source.base, spec, "aggregation", &reader_ops,
                            sizeof(GroupReader), err));
    const ColumnIds *keys = &spec->node->aggregate.keys;
    for (int i = 0; i < keys->count; i++)
        TRY(schema_include(spec->arena, &aggregation->keys, spec->input, keys->items[i], err));
    TRY(grouping_create(spec, spec->arena, &aggregation->keys, &aggregation->source.grouping, err));
    Feed *input;
    TRY(add_feed(aggregation, spec->input, &input, err));
    TRY(bind_outputs(aggregation, err));
    TRY(add_streams(aggregation, err));
    *out = (Breaker){&aggregation->sink, &aggregation->source.base.base};
    return OK;
}
