#include "exec/aggregate/group_partition.h"

#include "exec/rows/row_walk.h"
#include "kernel/hash.h"

enum {
    MIN_SPLIT_BITS = 2,
    MAX_SPLIT_BITS = 7,
    SPLIT_WRITE_BYTES = 16 << 10, /* what a split needs for each part, to write efficiently */
    MAX_DEPTH = 16,               /* keys that are still together by then have equal hashes */
};

/* Some partitions still to be merged: one of the grouping's own, or all that a split made. */
typedef struct {
    Arena *arena;        /* of a split */
    RowBuffer **buffers; /* by stream, then form, then writer; any may be NULL */
    int writer_count;
    uint32_t next, end;
} Level;

struct MergeSpace {
    Arena *arena, *key_text;
    WorkHold *hold;
    Level levels[MAX_DEPTH + 1];
    int depth;
    bool holds_piece; /* the deepest level's `next` is in the table */
    Buffer *extent;

    char **rows;
    uint32_t *groups, *sequence;
    /* By field of the widest row. */
    VectorSpace *spaces;
    Vector *fields;
    void **lanes;
};

static const GroupStream *stream_of(const GroupPartition *partition, int input) {
    return partition->grouping->inputs.items[input].stream;
}

static RowBuffer **buffers_of(const Level *level, int input, RowForm form) {
    return &level->buffers[((size_t)input * ROW_FORMS + form) * (size_t)level->writer_count];
}

static size_t buffer_count(const GroupPartition *partition, const Level *level) {
    return (size_t)partition->grouping->inputs.count * ROW_FORMS * (size_t)level->writer_count;
}

static Status prepare_for_keys(GroupPartition *partition, Error *err) {
    const Grouping *grouping = partition->grouping;
    MergeSpace *space = partition->space;
    Arena *arena = space->arena;
    GroupTableOptions options = {&grouping->scheme.coder, grouping->scheme.partition_bits, NULL};
    TRY(group_table_create(arena, options, &partition->table, err));
    Level *top = &space->levels[0];
    top->writer_count = grouping->scheme.query->worker_count;
    TRY(ALLOC(arena, top->buffers, buffer_count(partition, top), err));
    int field_count = 0;
    for (int i = 0; i < grouping->inputs.count; i++)
        for (RowForm form = 0; form < ROW_FORMS; form++) {
            field_count = MAX(field_count, stream_of(partition, i)->layouts[form].field_count);
            for (int id = 0; id < top->writer_count; id++)
                buffers_of(top, i, form)[id] =
                    group_stream_buffer(stream_of(partition, i), id, form);
        }
    TRY(arena_create_child(arena, &space->key_text, err));
    TRY(work_hold_create(grouping->scheme.area, arena, &space->hold, err));
    TRY(buffer_create(arena, &space->extent, err));
    TRY(ALLOC(arena, space->spaces, field_count, err));
    TRY(ALLOC(arena, space->fields, field_count, err));
    TRY(ALLOC(arena, space->lanes, field_count, err));
    TRY(ALLOC_BATCH(arena, space->rows, err));
    TRY(ALLOC_BATCH(arena, space->groups, err));
    TRY(ALLOC_BATCH(arena, space->sequence, err));
    for (uint32_t i = 0; i < BATCH_ROWS; i++) space->sequence[i] = i;
    return OK;
}

Status group_partition_create(Grouping *grouping, GroupPartition **out, Error *err) {
    Arena *arena;
    TRY(arena_create_child(grouping->scheme.arena, &arena, err));
    GroupPartition *partition;
    TRY(ALLOC(arena, partition, 1, err));
    partition->grouping = grouping;
    TRY(ALLOC(arena, partition->space, 1, err));
    partition->space->arena = arena;
    TRY(ALLOC(arena, partition->states, grouping->inputs.count, err));
    for (int i = 0; i < grouping->inputs.count; i++)
        TRY(states_create(arena, grouping->scheme.coder.isa, stream_of(partition, i)->set,
                          &partition->states[i], err));
    *out = partition;
    return grouping->scheme.keys.count ? prepare_for_keys(partition, err) : OK;
}

static RowWalk walk_of(const GroupPartition *partition, const Level *level, int input,
                       RowForm form) {
    return (RowWalk){.layout = &stream_of(partition, input)->layouts[form],
                     .buffers = buffers_of(level, input, form),
                     .buffer_count = level->writer_count,
                     .partition = level->next,
                     .loaded = partition->space->extent};
}

/* Puts the walk's next rows into the space's `fields`. */
static Status read_fields(const GroupPartition *partition, RowWalk *walk, uint32_t *count,
                          Error *err) {
    MergeSpace *space = partition->space;
    Query *query = partition->grouping->scheme.query;
    TRY(query_check_running(query, err));
    TRY(row_walk_next(walk, space->rows, count, err));
    for (int i = 0; *count && i < walk->layout->field_count; i++) {
        const RowField *field = &walk->layout->fields[i];
        VectorSpace *room = &space->spaces[i];
        size_t width = storage_width(field->storage);
        if (room->width < width)
            TRY(vector_space_create(space->arena, type_of(width > 8 ? TYPE_TEXT : TYPE_BIGINT),
                                    room, err));
        space->fields[i] = row_field_load(query->isa, field, space->rows, *count, room);
    }
    return OK;
}

static Status merge_fields(GroupPartition *partition, int input, RowForm form, uint32_t count,
                           Error *err) {
    const GroupingInput *from = &partition->grouping->inputs.items[input];
    const GroupStream *stream = from->stream;
    MergeSpace *space = partition->space;
    States *states = &partition->states[input];
    const Vector *fields = space->fields;
    TRY((from->adds_groups ? group_table_add : group_table_find)(
        partition->table, fields[0].data, &fields[1], count, space->groups, err));
    /* Rows that found no group go to a spare one. */
    TRY(states_extend(states, group_table_count(partition->table) + !from->adds_groups, err));
    if (form == ROWS_RAW)
        return states_update(states, space->groups, &fields[stream->key_field_count], count, err);
    for (int i = 0; i < stream->set->lanes.count; i++)
        space->lanes[i] = space->spaces[stream->key_field_count + i].data;
    return states_absorb(states, space->groups, space->lanes, space->sequence, count, err);
}

static bool must_split(const GroupPartition *partition) {
    const Grouping *grouping = partition->grouping;
    uint32_t group_count = group_table_count(partition->table);
    size_t bytes =
        group_count * grouping->scheme.key_bytes + arena_size(partition->space->key_text);
    for (int i = 0; i < grouping->inputs.count; i++)
        bytes += group_count * stream_of(partition, i)->state_bytes +
                 states_text_size(&partition->states[i]);
    return bytes > grouping->merge_bytes && group_count > 1 && partition->space->depth < MAX_DEPTH;
}

typedef struct {
    uint64_t rows, text_bytes;
    bool on_disk;
} PieceSize;

static PieceSize measure(const GroupPartition *partition, const Level *level) {
    PieceSize size = {0};
    for (size_t i = 0; i < buffer_count(partition, level); i++) {
        const RowBuffer *buffer = level->buffers[i];
        if (!buffer) continue;
        size.rows += row_buffer_count(buffer, level->next);
        size.text_bytes += row_buffer_text_size(buffer, level->next);
        for (const RowExtent *extent = row_buffer_extents(buffer, level->next); extent;
             extent = extent->next) {
            size.rows += extent->row_count;
            size.text_bytes +=
                extent->bytes - extent->row_count * (uint64_t)row_buffer_layout(buffer)->width;
            size.on_disk = true;
        }
    }
    return size;
}

static void clear_groups(GroupPartition *partition, bool copies_text) {
    arena_reset(partition->space->key_text);
    group_table_clear(partition->table);
    group_table_copy_text(partition->table, copies_text ? partition->space->key_text : NULL);
    for (int i = 0; i < partition->grouping->inputs.count; i++) {
        states_clear(&partition->states[i]);
        partition->states[i].copies_text = copies_text;
    }
}

/* Merges the level's next partition, and sets `*fits` unless it gave up, after `*merged_rows`. */
static Status merge_piece(GroupPartition *partition, const Level *level, uint64_t *merged_rows,
                          bool *fits, Error *err) {
    *fits = false;
    for (int input = 0; input < partition->grouping->inputs.count; input++)
        for (RowForm form = 0; form < ROW_FORMS; form++)
            for (RowWalk walk = walk_of(partition, level, input, form);;) {
                uint32_t count;
                TRY(read_fields(partition, &walk, &count, err));
                if (count == 0) break;
                TRY(merge_fields(partition, input, form, count, err));
                *merged_rows += count;
                if (must_split(partition)) return OK;
            }
    *fits = true;
    return OK;
}

/* Moves the rows of one stream and form from the level's next partition to the level below. */
static Status split_rows(GroupPartition *partition, const Level *level, int input, RowForm form,
                         Error *err) {
    Grouping *grouping = partition->grouping;
    Query *query = grouping->scheme.query;
    MergeSpace *space = partition->space;
    const Level *below = level + 1;
    RowBuffer **to = buffers_of(below, input, form);
    uint64_t seed = hash_word((uint64_t)space->depth, query->seed);
    size_t room = grouping->merge_bytes / 2;
    for (RowWalk walk = walk_of(partition, level, input, form);;) {
        uint32_t count;
        TRY(read_fields(partition, &walk, &count, err));
        if (count == 0) break;
        if (!*to) {
            TRY(row_buffer_create(below->arena, query->isa, walk.layout, below->end, to, err));
            row_buffer_limit_open_pages(*to, room / 4);
        }
        const uint64_t *words = space->fields[0].data;
        for (uint32_t i = 0; i < count; i++)
            space->groups[i] = (uint32_t)(hash_word(words[i], seed) >> 32) & (below->end - 1);
        TRY(row_buffer_append(*to, space->groups, space->fields, count, space->rows, err));
        TRY(row_buffer_shrink(*to, query, room, err));
    }
    if (!*to) return OK;
    TRY(row_buffer_shrink(*to, query, 0, err));
    grouping_count_spill(grouping, row_buffer_spilled_size(*to), space->depth);
    return OK;
}

/* `excess` is how many times too large the piece seems to be. */
static Status split_piece(GroupPartition *partition, uint64_t excess, Error *err) {
    Grouping *grouping = partition->grouping;
    MergeSpace *space = partition->space;
    int bits = MIN(bit_width(excess) + 1, bit_width(grouping->merge_bytes / 4 / SPLIT_WRITE_BYTES));
    Level *level = &space->levels[space->depth++], *below = level + 1;
    *below = (Level){.writer_count = 1,
                     .end = UINT32_C(1) << MIN(MAX(bits, MIN_SPLIT_BITS), MAX_SPLIT_BITS)};
    TRY(arena_create_child(space->arena, &below->arena, err));
    TRY(ALLOC(below->arena, below->buffers, buffer_count(partition, below), err));
    for (int input = 0; input < grouping->inputs.count; input++)
        for (RowForm form = 0; form < ROW_FORMS; form++)
            TRY(split_rows(partition, level, input, form, err));
    return OK;
}

/* Goes past the deepest level's next partition, and past the splits that this finishes. */
static void leave_piece(GroupPartition *partition) {
    MergeSpace *space = partition->space;
    while (space->depth && ++space->levels[space->depth].next == space->levels[space->depth].end)
        arena_destroy(space->levels[space->depth--].arena);
    if (space->depth) return;
    for (int i = 0; i < partition->grouping->inputs.count; i++)
        group_stream_release(stream_of(partition, i), space->levels[0].next);
    space->levels[0].next++;
}

static Status offer_piece(GroupPartition *partition, PieceSize size, Error *err) {
    MergeSpace *space = partition->space;
    const Grouping *grouping = partition->grouping;
    partition->group_count = group_table_count(partition->table);
    uint64_t fitting_rows = BATCH_BYTES / (size.text_bytes / MAX(size.rows, 1) + 1) + 1;
    partition->window_rows = (uint32_t)MIN(fitting_rows, grouping->scheme.query->batch_rows);
    size_t bytes = group_table_size(partition->table) + arena_size(space->key_text);
    for (int i = 0; i < grouping->inputs.count; i++) {
        TRY(states_extend(&partition->states[i], partition->group_count, err));
        bytes += states_size(&partition->states[i]);
    }
    work_hold_set(space->hold, bytes);
    space->holds_piece = true;
    return OK;
}

Status group_partition_next(GroupPartition *partition, Error *err) {
    MergeSpace *space = partition->space;
    partition->group_count = 0;
    while (partition->table && partition->group_count == 0) {
        if (space->holds_piece) leave_piece(partition);
        space->holds_piece = false;
        const Level *level = &space->levels[space->depth];
        if (level->next == level->end) break;
        PieceSize size = measure(partition, level);
        clear_groups(partition, size.on_disk);
        uint64_t merged_rows = 0;
        bool fits;
        TRY(merge_piece(partition, level, &merged_rows, &fits, err));
        if (fits) {
            TRY(offer_piece(partition, size, err));
        } else {
            clear_groups(partition, false);
            TRY(split_piece(partition, size.rows / MAX(merged_rows, 1), err));
        }
    }
    return OK;
}

static Status merge_without_keys(GroupPartition *partition, Error *err) {
    static const uint32_t only_group = 0;
    const Grouping *grouping = partition->grouping;
    partition->group_count = partition->window_rows = 1;
    for (int i = 0; i < grouping->inputs.count; i++) {
        states_clear(&partition->states[i]);
        TRY(states_extend(&partition->states[i], 1, err));
        for (int id = 0; id < grouping->scheme.query->worker_count; id++) {
            const States *part = group_stream_states(stream_of(partition, i), id);
            if (part) states_merge(&partition->states[i], &only_group, part->lanes, &only_group, 1);
        }
    }
    return OK;
}

Status group_partition_load(GroupPartition *partition, uint32_t index, Error *err) {
    if (!partition->table) return merge_without_keys(partition, err);
    MergeSpace *space = partition->space;
    while (space->levels[0].next < space->levels[0].end) leave_piece(partition);
    space->holds_piece = false;
    space->levels[0].next = index;
    space->levels[0].end = index + 1;
    return group_partition_next(partition, err);
}
