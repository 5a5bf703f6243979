#include "exec/project.h"

#include "expr/analysis.h"
#include "expr/evaluator.h"

/* Both kinds of step. Each output column is an input column or one of `exprs`. */
typedef struct {
    Step step;
    Query *query;
    Schema input, output;
    Exprs exprs;  /* a filter has only its condition here */
    int *origins; /* by output column: an input position, or -1 for the next of `exprs` */
} Mapping;

typedef struct {
    const Mapping *mapping;
    Evaluator *evaluator;
    Vector *computed, *vectors;
    VectorSpace *spaces; /* a filter's */
    uint32_t *rows;

    /* Expressions that make text get the input in slices, sized by what the last one made. */
    Batch input;
    Vector *slice;
    uint32_t done_rows, slice_rows;
} MappingState;

static Status project_open(Step *step, Arena *arena, int worker_id, void **out, Error *err) {
    (void)worker_id;
    const Mapping *mapping = (Mapping *)step;
    MappingState *state;
    TRY(ALLOC(arena, state, 1, err));
    state->mapping = mapping;
    TRY(ALLOC(arena, state->vectors, (size_t)mapping->output.count, err));
    TRY(ALLOC(arena, state->computed, (size_t)mapping->exprs.count, err));
    if (mapping->exprs.count)
        TRY(evaluator_create(mapping->query, arena, &mapping->input, mapping->exprs.items,
                             mapping->exprs.count, &state->evaluator, err));
    bool makes_text = state->evaluator && evaluator_text_bytes(state->evaluator) != SIZE_MAX;
    state->slice_rows = makes_text ? 1 : BATCH_ROWS;
    *out = state;
    return ALLOC(arena, state->slice, (size_t)mapping->input.count, err);
}

static Batch next_slice(MappingState *state, const Batch *input, StepOutput *out) {
    if (input) {
        state->input = *input;
        state->done_rows = 0;
    }
    uint32_t first = state->done_rows, count = MIN(state->input.count - first, state->slice_rows);
    state->done_rows += count;
    out->more = state->done_rows < state->input.count;
    if (first == 0) return (Batch){state->input.columns, count};
    const Schema *schema = &state->mapping->input;
    for (int i = 0; i < schema->count; i++)
        state->slice[i] = vector_slice(state->input.columns[i], schema->items[i].type, first);
    return (Batch){state->slice, count};
}

static void size_next_slice(MappingState *state, uint32_t count) {
    size_t bytes = evaluator_text_bytes(state->evaluator);
    if (bytes == SIZE_MAX) return;
    if (bytes > 4 * (size_t)BATCH_BYTES)
        state->slice_rows = (uint32_t)(2 * (size_t)BATCH_BYTES * count / bytes + 1);
    else if (bytes <= 2 * (size_t)BATCH_BYTES && count == state->slice_rows)
        state->slice_rows = MIN(2 * count, BATCH_ROWS);
}

static Status project_run(void *argument, const Batch *input, StepOutput *out, Error *err) {
    MappingState *state = argument;
    const Mapping *mapping = state->mapping;
    Batch slice = next_slice(state, input, out);
    if (state->evaluator) {
        TRY(evaluator_run(state->evaluator, &slice, state->computed, err));
        size_next_slice(state, slice.count);
    }
    for (int i = 0, next = 0; i < mapping->output.count; i++) {
        int origin = mapping->origins[i];
        state->vectors[i] = origin < 0 ? state->computed[next++] : slice.columns[origin];
    }
    out->batch = (Batch){state->vectors, slice.count};
    return OK;
}

static Status filter_open(Step *step, Arena *arena, int worker_id, void **out, Error *err) {
    TRY(project_open(step, arena, worker_id, out, err));
    MappingState *state = *out;
    TRY(vector_spaces_create(arena, &state->mapping->output, &state->spaces, err));
    return ALLOC_BATCH(arena, state->rows, err);
}

static Status filter_run(void *argument, const Batch *input, StepOutput *out, Error *err) {
    MappingState *state = argument;
    const Mapping *mapping = state->mapping;
    uint32_t count;
    Batch slice = next_slice(state, input, out);
    TRY(evaluator_select(state->evaluator, &slice, state->rows, &count, err));
    size_next_slice(state, slice.count);
    for (int i = 0; i < mapping->output.count && count; i++) {
        Vector vector = slice.columns[mapping->origins[i]];
        state->vectors[i] =
            count == slice.count
                ? vector
                : vector_gather(mapping->query->isa, vector, state->rows, count, &state->spaces[i]);
    }
    out->batch = (Batch){state->vectors, count};
    return OK;
}

static Status mapping_create(const Stream *stream, const StepOps *ops, int column_count,
                             NodeProfile *profile, Mapping **out, Error *err) {
    Mapping *mapping;
    TRY(ALLOC(stream->arena, mapping, 1, err));
    *mapping = (Mapping){.step = {ops, profile, .gives_output = profile != NULL},
                         .query = stream->query,
                         .input = stream->schema};
    *out = mapping;
    return ALLOC(stream->arena, mapping->origins, (size_t)column_count, err);
}

static Status mapping_pass(Arena *arena, Mapping *mapping, ColumnId from, ColumnId to, Error *err) {
    int origin = schema_find(&mapping->input, from);
    assert(origin >= 0);
    Column column = mapping->input.items[origin];
    column.id = to;
    mapping->origins[mapping->output.count] = origin;
    return LIST_PUSH(arena, mapping->output, column, err);
}

Status projections_add_copy(const Stream *stream, Projections *projections, ColumnId from,
                            ColumnId to, Error *err) {
    int position = schema_find(&stream->schema, from);
    assert(position >= 0);
    Projection copy = {.id = to};
    TRY(expr_column(stream->arena, from, stream->schema.items[position].type, &copy.expr, err));
    return LIST_PUSH(stream->arena, *projections, copy, err);
}

Status stream_project(Stream *stream, Projections projections, NodeProfile *profile, Error *err) {
    static const StepOps ops = {.open = project_open, .run = project_run};
    Arena *arena = stream->arena;
    Mapping *mapping;
    TRY(mapping_create(stream, &ops, projections.count, profile, &mapping, err));
    bool moves = projections.count != stream->schema.count;
    for (int i = 0; i < projections.count; i++) {
        const Expr *expr = projections.items[i].expr;
        ColumnId id = projections.items[i].id;
        if (expr->kind == EXPR_COLUMN) {
            TRY(mapping_pass(arena, mapping, expr->column, id, err));
        } else {
            Column column = {id, "(computed)", expr->type, expr_facts(expr, &stream->schema)};
            mapping->origins[i] = -1;
            TRY(LIST_PUSH(arena, mapping->exprs, expr, err));
            TRY(LIST_PUSH(arena, mapping->output, column, err));
        }
        moves |= mapping->origins[i] != i;
    }
    if (moves || profile) return stream_add_step(stream, &mapping->step, mapping->output, err);
    stream->schema = mapping->output;
    return OK;
}

Status stream_rename(Stream *stream, const ColumnIds *from, const ColumnIds *to,
                     NodeProfile *profile, Error *err) {
    Projections projections = {0};
    for (int i = 0; i < from->count; i++)
        TRY(projections_add_copy(stream, &projections, from->items[i], to->items[i], err));
    return stream_project(stream, projections, profile, err);
}

Status stream_filter(Stream *stream, const Expr *condition, const ColumnIds *output,
                     NodeProfile *profile, Error *err) {
    static const StepOps ops = {.open = filter_open, .run = filter_run};
    Mapping *mapping;
    TRY(mapping_create(stream, &ops, output->count, profile, &mapping, err));
    TRY(LIST_PUSH(stream->arena, mapping->exprs, condition, err));
    for (int i = 0; i < output->count; i++)
        TRY(mapping_pass(stream->arena, mapping, output->items[i], output->items[i], err));
    return stream_add_step(stream, &mapping->step, mapping->output, err);
}
