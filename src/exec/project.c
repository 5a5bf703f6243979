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
    *out = state;
    return OK;
}

static Status project_run(void *argument, const Batch *input, StepOutput *out, Error *err) {
    MappingState *state = argument;
    const Mapping *mapping = state->mapping;
    if (state->evaluator) TRY(evaluator_run(state->evaluator, input, state->computed, err));
    for (int i = 0, next = 0; i < mapping->output.count; i++) {
        int origin = mapping->origins[i];
        state->vectors[i] = origin < 0 ? state->computed[next++] : input->columns[origin];
    }
    out->batch = (Batch){state->vectors, input->count};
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
    TRY(evaluator_select(state->evaluator, input, state->rows, &count, err));
    for (int i = 0; i < mapping->output.count && count; i++) {
        Vector vector = input->columns[mapping->origins[i]];
        state->vectors[i] =
            count == input->count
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
    *mapping = (Mapping){.step = {ops, profile, .rows_out = profile ? &profile->rows : NULL},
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
    static const StepOps ops = {project_open, project_run};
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
    static const StepOps ops = {filter_open, filter_run};
    Mapping *mapping;
    TRY(mapping_create(stream, &ops, output->count, profile, &mapping, err));
    TRY(LIST_PUSH(stream->arena, mapping->exprs, condition, err));
    for (int i = 0; i < output->count; i++)
        TRY(mapping_pass(stream->arena, mapping, output->items[i], output->items[i], err));
    return stream_add_step(stream, &mapping->step, mapping->output, err);
}
