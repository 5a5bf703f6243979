/* recursion.c: WITH RECURSIVE. Each round is computed only when the one before has been consumed,
 * so a LIMIT above can end a recursion that would not end by itself. */
#include "column/column_table.h"
#include "exec/first_seen.h"
#include "exec/opener.h"
#include "exec/project.h"

typedef struct {
    Opener *opener;
    Arena *arena;
    const PlanNode *node;
    Schema schema;
    Step *first_seen; /* for UNION; NULL for UNION ALL */
    SharedRows last;
} Recursion;

static Status compute_round(Recursion *recursion, Error *err) {
    Opener *opener = recursion->opener;
    const PlanNode *node = recursion->node;
    int input = recursion->last.source ? 1 : 0;
    Arena *arena, *work;
    ColumnTable *table;
    TRY(arena_create_child(recursion->arena, &arena, err));
    TRY(column_table_create(opener->query, arena, "round", &recursion->schema, ALL_ROWS, &table,
                            err));
    TRY(arena_create_child(recursion->arena, &work, err));

    Stream stream;
    Arena *outer_round = opener->round_arena;
    Arena *outer_recursion = opener->recursion_arena;
    opener->recursion_arena = input ? recursion->arena : outer_recursion;
    opener->rounds[node->id] = recursion->last;
    TRY(open_node(opener, work, node->inputs.items[input], (PlacedFilters){0}, &stream, err));
    opener->recursion_arena = outer_recursion;
    TRY(stream_rename(&stream, &node->set.input_columns[input], &node->set.columns, NULL, err));
    if (recursion->first_seen)
        TRY(stream_add_step(&stream, recursion->first_seen, recursion->schema, err));
    PipelineEnd end = {.sink = column_table_sink(table), .profile = opener_profile(opener, node)};
    TRY(stream_write(&stream, end, opener->profile, NULL, err));
    opener->rounds[node->id] = (SharedRows){0};
    if (opener->round_arena == recursion->last.arena) opener->round_arena = outer_round;

    arena_destroy(work);
    arena_destroy(recursion->last.arena);
    recursion->last = (SharedRows){column_table_source(table), arena, .per_round = true};
    return OK;
}

static Status supply_round(void *context, Arena *arena, Stream *out, bool *ended, Error *err) {
    Recursion *recursion = context;
    TRY(compute_round(recursion, err));
    *ended = recursion->last.source->row_count == 0;
    return open_source(recursion->opener, arena, recursion->node, recursion->last.source,
                       &recursion->node->set.columns, NULL, (PlacedFilters){0}, out, err);
}

Status open_recursion(Opener *opener, Arena *arena, const PlanNode *node, Stream *out, Error *err) {
    Recursion *recursion;
    TRY(ALLOC(arena, recursion, 1, err));
    TRY(open_empty(opener, arena, &node->set.columns, out, err));
    *recursion = (Recursion){.opener = opener, .arena = arena, .node = node, .schema = out->schema};
    if (node->set.distinct)
        TRY(first_seen_create(opener->query, arena, &out->schema, &recursion->first_seen, err));
    return stream_add_supplier(out, supply_round, recursion, err);
}
