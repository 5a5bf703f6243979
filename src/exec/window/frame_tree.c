#include "exec/window/frame_tree.h"

#include "exec/breaker_source.h"

enum { MAX_LEVELS = 32, SUBTREE_LEVELS = 12 };

/* An id for the flags that stand in for a filter, which no column of a plan has. */
enum { COUNTED_COLUMN = INT32_MAX };

/* Node i of level k covers the leaves from `i << k` up to `(i + 1) << k`. Only whole nodes exist.
 */
struct FrameTree {
    const WindowRows *rows;
    /* A leaf is a row; but if every frame is a partition, it is the rows that a partition has in
     * one batch, and is numbered by the sum of the two's numbers. */
    bool by_partition;
    uint32_t leaf_count;
    Accumulators set;
    AggregateFunction function;
    States nodes;
    FrameOverhang overhang; /* zeroed if all rows are in memory */
    uint32_t level_firsts[MAX_LEVELS + 1];
};

/* One worker's means to fill leaves. */
typedef struct {
    States nodes;
    Vector arguments[3];
} LeafWriter;

typedef struct {
    FrameTree *tree;
    const uint8_t *counted;
    Arena *arena;
    LeafWriter *writers; /* by worker */
} Growth;

/* Computes the nodes of a level that lie within the leaves from `first` to `end`. */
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

static Status grow_subtree(void *argument, int worker_id, size_t task, Error *err) {
    (void)worker_id;
    FrameTree *tree = argument;
    uint32_t first = (uint32_t)task << SUBTREE_LEVELS;
    uint32_t end = MIN(first + (1 << SUBTREE_LEVELS), tree->leaf_count);
    for (int level = 1; level <= SUBTREE_LEVELS; level++) grow_level(tree, level, first, end);
    return query_check_running(tree->rows->query, err);
}

/* Gives the first of the leaves that belong to the batch, and puts each row's, counted from there,
 * in `positions`. */
static uint32_t number_leaves(const FrameTree *tree, WindowBatch *batch, uint32_t *leaf_count) {
    uint32_t *leaves = batch->positions, end = batch->first + batch->count;
    if (!tree->by_partition) {
        for (uint32_t row = 0; row < batch->count; row++) leaves[row] = row;
        *leaf_count = batch->count;
        return batch->first;
    }
    const Runs *partitions = &tree->rows->partitions;
    runs_number(partitions, batch->first, batch->count, leaves);
    uint32_t first = leaves[0];
    for (uint32_t row = 0; row < batch->count; row++) leaves[row] -= first;
    /* A partition that starts with the next batch leaves a number unused. */
    *leaf_count = runs_find(partitions, MIN(end, tree->rows->sorted->count - 1)) - first + 1;
    return first + batch->first / BATCH_ROWS;
}

static Status fill_leaves(void *argument, int worker_id, WindowBatch *batch, Error *err) {
    const Growth *growth = argument;
    FrameTree *tree = growth->tree;
    LeafWriter *writer = &growth->writers[worker_id];
    if (!writer->nodes.set) {
        Arena *arena;
        TRY(arena_create_child(growth->arena, &arena, err));
        TRY(states_create(arena, tree->nodes.isa, &tree->set, &writer->nodes, err));
    }
    for (int i = 0; i < tree->set.arguments.count; i++) {
        ColumnId id = tree->set.arguments.items[i].id;
        writer->arguments[i] = id == COUNTED_COLUMN
                                   ? (Vector){.data = growth->counted + batch->first}
                                   : window_rows_load(tree->rows, id, batch->first, NULL,
                                                      batch->count, &batch->spaces[i]);
    }
    uint32_t leaf_count, first_leaf = number_leaves(tree, batch, &leaf_count);
    states_view(&writer->nodes, &tree->nodes, first_leaf, leaf_count);
    states_reset(&writer->nodes, 0, leaf_count);
    return states_update(&writer->nodes, batch->positions, writer->arguments, batch->count, err);
}

static Status bind_call(FrameTree *tree, Aggregate call, Type type, bool has_flags, Error *err) {
    Arena *arena = tree->rows->arena;
    const Schema *columns = &tree->rows->sorted->schema;
    Schema input = {0};
    for (int i = 0; i < call.args.count; i++)
        TRY(schema_include(arena, &input, columns, call.args.items[i], err));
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

static bool frames_are_partitions(const WindowRows *rows, const WindowFunction *function) {
    bool all_peers = function->unit != FRAME_ROWS && rows->peers.count == rows->partitions.count;
    return (function->start.kind == EDGE_UNBOUNDED ||
            (function->start.kind == EDGE_CURRENT && all_peers)) &&
           (function->end.kind == EDGE_UNBOUNDED ||
            (function->end.kind == EDGE_CURRENT && all_peers));
}

Status frame_tree_create(const WindowRows *rows, const WindowFunction *function, Type type,
                         const uint8_t *counted, FrameTree **out, Error *err) {
    uint32_t row_count = rows->sorted->count;
    assert(row_count <= INT32_MAX);
    FrameTree *tree;
    TRY(ALLOC(rows->arena, tree, 1, err));
    tree->rows = rows;
    uint32_t pieces = rows->partitions.count + (row_count - 1) / BATCH_ROWS;
    tree->by_partition = frames_are_partitions(rows, function) && pieces < row_count;
    tree->leaf_count = tree->by_partition ? pieces : row_count;
    TRY(bind_call(tree, function->call, type, counted != NULL, err));
    for (int level = 0; level < MAX_LEVELS; level++)
        tree->level_firsts[level + 1] = tree->level_firsts[level] + (tree->leaf_count >> level);
    TRY(states_create(rows->arena, rows->query->isa, &tree->set, &tree->nodes, err));
    TRY(states_reserve(&tree->nodes, tree->level_firsts[MAX_LEVELS], err));

    Growth growth = {.tree = tree, .counted = counted};
    TRY(arena_create_child(rows->arena, &growth.arena, err));
    TRY(ALLOC(growth.arena, growth.writers, rows->query->worker_count, err));
    TRY(window_rows_visit(rows, fill_leaves, &growth, err));
    size_t subtree_count = ((tree->leaf_count - 1) >> SUBTREE_LEVELS) + 1;
    TRY(query_parallel(rows->query, subtree_count, grow_subtree, tree, err));
    for (int level = SUBTREE_LEVELS + 1; level < MAX_LEVELS; level++)
        grow_level(tree, level, 0, tree->leaf_count);
    arena_destroy(growth.arena);
    *out = tree;
    return OK;
}

void frame_tree_set_overhang(FrameTree *tree, FrameOverhang overhang) { tree->overhang = overhang; }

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

/* Adds what lies beyond one end of a slice to the states of the frames whose edge is at that end.
 */
static void merge_overhang(const FrameTree *tree, const WindowBatch *batch, bool is_end,
                           const uint32_t *row_states, States *states) {
    int64_t source = is_end ? tree->overhang.after : tree->overhang.before;
    if (!tree->overhang.states || source < 0) return;
    uint32_t targets[BATCH_ROWS], sources[BATCH_ROWS], count = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        targets[count] = row_states[row];
        sources[count] = (uint32_t)source;
        count +=
            (is_end ? batch->ends[row] == tree->rows->sorted->count : batch->starts[row] == 0) &&
            !repeats_frame(batch, row);
    }
    states_merge(states, targets, tree->overhang.states->lanes, sources, count);
}

Status frame_tree_compute(const FrameTree *tree, const WindowBatch *batch, Arena *arena,
                          States *states, const VectorSpace *space, Vector *out, Error *err) {
    if (!states->set) TRY(states_create(arena, tree->nodes.isa, &tree->set, states, err));
    Ranges ranges;
    ranges.count = 0;
    uint32_t row_states[BATCH_ROWS], state_count = 0;
    uint32_t growing[BATCH_ROWS], grown_from[BATCH_ROWS], growing_count = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        if (!repeats_frame(batch, row)) {
            uint32_t low = batch->starts[row], high = batch->ends[row], state = state_count++;
            if (tree->by_partition) {
                low = batch->partitions[row] + low / BATCH_ROWS;
                high = batch->partitions[row] + (high - 1) / BATCH_ROWS + 1;
            } else if (row && low == batch->starts[row - 1] && high > batch->ends[row - 1]) {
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
    merge_overhang(tree, batch, false, row_states, states);
    merge_overhang(tree, batch, true, row_states, states);
    return aggregate_function_result(&tree->function, states, row_states, batch->count, space, out,
                                     err);
}
