/* Window functions that share a partition and an order.
 *
 * The rows are sorted once (sorter.h), or only lined up if there is neither. Then all workers find
 * the partitions (window_rows.h) and build an index for each aggregate. Results are not stored:
 * each reader computes those of its own batch. */
#include "exec/sort/sorted_source.h"
#include "exec/window/frame_percentile.h"
#include "exec/window/frame_string.h"
#include "exec/window/frame_tree.h"
#include "exec/window/position_function.h"
#include "exec/window/value_order.h"

/* A column of the output. An aggregate has one of the three indexes. */
typedef struct {
    const WindowFunction *function; /* NULL for a column of the input */
    FrameTree *tree;
    FramePercentile *percentile;
    FrameString *string;
} WindowOutput;

typedef struct {
    SortedSource source;
    Query *query;
    Arena *arena;
    const WindowPlan *plan;
    WindowRows rows;
    WindowOutput *outputs;
} Window;

typedef struct {
    SortedReader base;
    WindowBatch batch;
    States *states; /* by output column; NULL until the first is computed */
} WindowReader;

static Status compute(SortedReader *base, int column, const VectorSpace *space, Vector *out,
                      Error *err) {
    WindowReader *reader = (WindowReader *)base;
    const Window *window = (const Window *)base->base.source;
    Arena *arena = base->base.arena;
    WindowBatch *batch = &reader->batch;
    if (!reader->states) {
        TRY(window_batch_create(arena, &window->rows, batch, err));
        TRY(ALLOC(arena, reader->states, window->source.base.base.column_count, err));
    }
    window_batch_move(batch, base->first, base->count);
    const WindowOutput *output = &window->outputs[column];
    if (output->function->kind != WINDOW_AGGREGATE)
        return position_function_compute(output->function, batch, space, out, err);

    window_batch_frame(batch, output->function);
    if (output->tree)
        return frame_tree_compute(output->tree, batch, arena, &reader->states[column], space, out,
                                  err);
    if (output->string) return frame_string_compute(output->string, batch, space, out, err);
    *out = frame_percentile_compute(output->percentile, batch, space);
    return OK;
}

static Status index_aggregate(const WindowRows *rows, WindowOutput *output, SourceColumn *column,
                              Error *err) {
    const Aggregate *call = &output->function->call;
    if (rows->sorted->count > INT32_MAX)
        return FAIL(err, STATE_LIMIT, "a window aggregate takes at most %d rows", INT32_MAX);
    /* A frame that starts with its partition has a value exactly if it has the value's first row.
     */
    const uint8_t *counted = NULL;
    if (call->distinct) TRY(flag_first_values(rows, call, &counted, err));
    if (call->kind == AGGREGATE_STRING_AGG)
        return frame_string_create(rows, call, counted, &output->string, err);
    if (aggregate_needs_order(call->kind))
        return frame_percentile_create(rows, call, counted, &output->percentile, err);
    TRY(frame_tree_create(rows, output->function, column->type, counted, &output->tree, err));
    column->facts = frame_tree_facts(output->tree);
    return OK;
}

static Status finish(Sink *sink, Error *err) {
    Window *window = OWNER_OF(sink, Window, source.sink);
    TRY(sorted_source_finish(&window->source, err));
    const SortedRows *sorted = sorter_rows(window->source.sorter);
    if (sorted->count == 0) return OK;
    TRY(window_rows_create(window->query, window->arena, window->plan, sorted, &window->rows, err));
    Source *source = &window->source.base.base;
    for (int i = 0; i < source->column_count; i++) {
        WindowOutput *output = &window->outputs[i];
        if (!output->function) continue;
        if (output->function->kind == WINDOW_AGGREGATE)
            TRY(index_aggregate(&window->rows, output, &source->columns[i], err));
        else
            source->columns[i].facts = position_function_facts(output->function, &window->rows);
        if (output->tree) window->source.profile->memory_bytes += frame_tree_size(output->tree);
    }
    return OK;
}

static Status check_supported(const WindowFunction *function, Error *err) {
    const Aggregate *call = &function->call;
    if (function->kind != WINDOW_AGGREGATE) return OK;
    if (call->distinct && function->start.kind != EDGE_UNBOUNDED)
        return FAIL(
            err, STATE_NOT_SUPPORTED,
            "DISTINCT in a window aggregate needs a frame that starts at UNBOUNDED PRECEDING");
    if (call->kind != AGGREGATE_STRING_AGG || call->order.count == 0) return OK;
    error_fill(err, STATE_NOT_SUPPORTED, "string_agg over a window cannot have its own ORDER BY");
    return FAIL_HINT(err, "put the ORDER BY in the window, whose order the result follows");
}

/* Adds the columns that the function reads. */
static Status carry_columns(Arena *arena, const WindowFunction *function, ColumnIds *carried,
                            Error *err) {
    const Aggregate *call = &function->call;
    for (int i = 0; i < call->args.count; i++)
        TRY(LIST_PUSH(arena, *carried, call->args.items[i], err));
    if (function->kind == WINDOW_AGGREGATE && call->filter != NO_COLUMN)
        TRY(LIST_PUSH(arena, *carried, call->filter, err));
    if (edge_has_limit(function, &function->start))
        TRY(LIST_PUSH(arena, *carried, function->start.limit, err));
    if (edge_has_limit(function, &function->end))
        TRY(LIST_PUSH(arena, *carried, function->end.limit, err));
    return OK;
}

Status window_create(const BreakerSpec *spec, Breaker *out, Error *err) {
    static const SortedOps ops = {"window", finish, compute, sizeof(WindowReader)};
    const WindowPlan *plan = &spec->node->window;
    const ColumnIds *output = &spec->node->output;
    Arena *arena = spec->arena;
    Window *window;
    TRY(ALLOC(arena, window, 1, err));
    *window = (Window){.query = spec->query, .arena = arena, .plan = plan};
    TRY(ALLOC(arena, window->outputs, output->count, err));

    SorterOptions options = {.input = spec->input, .limit = NO_LIMIT};
    for (int i = 0; i < plan->partition.count; i++)
        TRY(LIST_PUSH(arena, options.keys, (SortKey){.column = plan->partition.items[i]}, err));
    for (int i = 0; i < plan->order.count; i++)
        TRY(LIST_PUSH(arena, options.keys, plan->order.items[i], err));
    for (int i = 0; i < output->count; i++)
        TRY(LIST_PUSH(arena, options.carried, output->items[i], err));
    for (int i = 0; i < plan->functions.count; i++) {
        const WindowFunction *function = &plan->functions.items[i];
        int position = column_ids_find(output, function->call.id);
        if (position < 0) continue;
        window->outputs[position].function = function;
        TRY(check_supported(function, err));
        TRY(carry_columns(arena, function, &options.carried, err));
    }
    *out = (Breaker){&window->source.sink, &window->source.base.base};
    return sorted_source_init(&window->source, spec, &ops, &options, err);
}
