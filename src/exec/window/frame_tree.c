#include "exec/window/frame_tree.h"

#include "exec/breaker_source.h"

enum { MAX_LEVELS = 32, BATCH_LEVELS = 10 };
static_assert(BATCH_ROWS == 1 << BATCH_LEVELS, "a batch of leaves is a whole subtree");

/* An id for the flags that stand in for a filter, which no column of a plan has. */
enum { COUNTED_COLUMN = INT32_MAX };

/* Node i of level k covers the rows from `i << k` up to `(i + 1) << k`. Only whole nodes exist. */
struct FrameTree {
    const WindowRows *rows;
    Accumulators set;
    AggregateFunction function;
    States nodes;
    uint32_t level_firsts[MAX_LEVELS + 1];
};

/* One worker's means to fill leaves. */
typedef struct {
    States nodes;
    Vector arguments[2];
} LeafWriter;

typedef struct {
    FrameTree *tree;
    const uint8_t *counted;
    Arena *arena;
    LeafWriter *writers; /* by worker */
} Growth;

/* Computes the nodes of a level that lie within the rows from `first` to `end`. */
static void grow_level(FrameTree *tree, int level, uint32_t first, uint32_t end) {
    uint32_t parents[BATCH_ROWS], children[BATCH_ROWS];
    for (uint32_t node = first >> level; node < end >> level;) {
        uint32_t count = MIN((end >> level) - node, BATCH_ROWS / 2);
        uint32_t parent = tree->level_firsts[level] + node;
        uint32_t child = tree->level_firsts[level - 1] + 2 * node;
        for (uint32_t i = 0; i < 2 * count; i++) {
            parents[i] = parent + i / 2;
            children[i] = child + i;
        }
        states_reset(&tree->nodes, parent, count);
        states_merge(&tree->nodes, parents, tree->nodes.lanes, children, 2 * count);
        node += count;
    }
}

static Status grow_subtree(void *argument, int worker_id, WindowBatch *batch, Error *err) {
    const Growth *growth = argument;
    FrameTree *tree = growth->tree;
    LeafWriter *writer = &growth->writers[worker_id];
    if (!writer->nodes.set) {
        Arena *arena;
        TRY(arena_create_child(growth->arena, &arena, err));
        writer->nodes = states_share(&tree->nodes, arena);
    }
    for (int i = 0; i < tree->set.arguments.count; i++) {
        ColumnId id = tree->set.arguments.items[i].id;
        writer->arguments[i] = id == COUNTED_COLUMN
                                   ? (Vector){.data = growth->counted + batch->first}
                                   : window_rows_load(tree->rows, id, batch->first, NULL,
                                                      batch->count, &batch->spaces[i]);
    }
    for (uint32_t row = 0; row < batch->count; row++) batch->positions[row] = batch->first + row;
    states_reset(&tree->nodes, batch->first, batch->count);
    TRY(states_update(&writer->nodes, batch->positions, writer->arguments, batch->count, err));
    for (int level = 1; level <= BATCH_LEVELS; level++)
        grow_level(tree, level, batch->first, batch->first + batch->count);
    return OK;
}

static Status bind_call(FrameTree *tree, Aggregate call, Type type, bool has_flags, Error *err) {
    Arena *arena = tree->rows->arena;
    const Schema *columns = &tree->rows->sorted->schema;
    Schema input = {0};
    if (call.args.count) TRY(schema_include(arena, &input, columns, call.args.items[0], err));
    if (has_flags) {
        Column flags = {.id = COUNTED_COLUMN, .type = type_of(TYPE_BOOLEAN)};
        TRY(LIST_PUSH(arena, input, flags, err));
        call.filter = COUNTED_COLUMN;
    } else if (call.filter != NO_COLUMN) {
        TRY(schema_include(arena, &input, columns, call.filter, err));
    }
    return aggregate_function_bind(arena, &tree->set, &input, &call, type, true, &tree->function,
                                   err);
}

Status frame_tree_create(const WindowRows *rows, const Aggregate *call, Type type,
                         const uint8_t *counted, FrameTree **out, Error *err) {
    uint32_t row_count = rows->sorted->count;
    assert(row_count <= INT32_MAX);
    FrameTree *tree;
    TRY(ALLOC(rows->arena, tree, 1, err));
    tree->rows = rows;
    TRY(bind_call(tree, *call, type, counted != NULL, err));
    for (int level = 0; level < MAX_LEVELS; level++)
        tree->level_firsts[level + 1] = tree->level_firsts[level] + (row_count >> level);
    TRY(states_create(rows->arena, rows->query->isa, &tree->set, NULL, &tree->nodes, err));
    TRY(states_reserve(&tree->nodes, tree->level_firsts[MAX_LEVELS], err));

    Growth growth = {.tree = tree, .counted = counted};
    TRY(arena_create_child(rows->arena, &growth.arena, err));
    TRY(ALLOC(growth.arena, growth.writers, rows->query->worker_count, err));
    TRY(window_rows_visit(rows, grow_subtree, &growth, err));
    for (int level = BATCH_LEVELS + 1; level < MAX_LEVELS; level++)
        grow_level(tree, level, 0, row_count);
    arena_destroy(growth.arena);
    *out = tree;
    return OK;
}

ColumnFacts frame_tree_facts(const FrameTree *tree) {
    return aggregate_function_facts(&tree->function, tree->rows->sorted->count);
}

/* Ranges of nodes on one level, each still to be added to a state. */
typedef struct {
    uint32_t states[BATCH_ROWS], lows[BATCH_ROWS], highs[BATCH_ROWS];
    uint32_t count;
} Ranges;

/* All ranges climb together, each giving up the ends that have no parent within it. */
static void merge_ranges(const FrameTree *tree, Ranges *ranges, States *states) {
    uint32_t targets[2 * BATCH_ROWS + 1], nodes[2 * BATCH_ROWS + 1];
    for (int level = 0; ranges->count; level++) {
        uint32_t first = tree->level_firsts[level], merges = 0, left = 0;
        for (uint32_t i = 0; i < ranges->count; i++) {
            uint32_t state = ranges->states[i], low = ranges->lows[i], high = ranges->highs[i];
            targets[merges] = state;
            nodes[merges] = first + low;
            merges += low & 1;
            targets[merges] = state;
            nodes[merges] = first + high - 1;
            merges += high & 1;
            ranges->states[left] = state;
            ranges->lows[left] = (low + 1) / 2;
            ranges->highs[left] = high / 2;
            left += (low + 1) / 2 < high / 2;
        }
        ranges->count = left;
        states_merge(states, targets, tree->nodes.lanes, nodes, merges);
    }
}

Status frame_tree_compute(const FrameTree *tree, const WindowBatch *batch, Arena *arena,
                          States *states, const VectorSpace *space, Vector *out, Error *err) {
    if (!states->set) TRY(states_create(arena, tree->nodes.isa, &tree->set, NULL, states, err));
    Ranges ranges;
    ranges.count = 0;
    uint32_t row_states[BATCH_ROWS], state_count = 0;
    uint32_t growing[BATCH_ROWS], grown_from[BATCH_ROWS], growing_count = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        if (!repeats_frame(batch, row)) {
            uint32_t low = batch->starts[row], high = batch->ends[row], state = state_count++;
            if (row && low == batch->starts[row - 1] && high > batch->ends[row - 1]) {
                low = batch->ends[row - 1];
                growing[growing_count] = state;
                grown_from[growing_count++] = state - 1;
            }
            ranges.states[ranges.count] = state;
            ranges.lows[ranges.count] = low;
            ranges.highs[ranges.count] = high;
            ranges.count += low < high;
        }
        row_states[row] = state_count - 1;
    }
    states_clear(states);
    TRY(states_extend(states, state_count, err));
    merge_ranges(tree, &ranges, states);
    states_merge(states, growing, states->lanes, grown_from, growing_count);
    return aggregate_function_result(&tree->function, states, row_states, batch->count, space, out,
                                     err);
}
