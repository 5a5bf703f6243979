#include "exec/aggregate/grouping.h"

#include "kernel/hash.h"

#include <math.h>

enum {
    /* For groups that all stayed in the workers' tables. */
    PARTITION_GROUPS = 4 << 10,
    SAMPLE_BITS = 16,
    NO_PARTITION = -1,
};

Status grouping_create(Query *query, Arena *arena, const Schema *keys, double input_rows,
                       Grouping **out, Error *err) {
    Grouping *grouping;
    TRY(ALLOC(arena, grouping, 1, err));
    GroupScheme *scheme = &grouping->scheme;
    *scheme =
        (GroupScheme){.query = query, .arena = arena, .keys = *keys, .input_rows = input_rows};
    atomic_init(&scheme->partition_bits, -1);
    *out = grouping;
    return key_coder_create(query, arena, keys, NULL, &scheme->coder, err);
}

Status grouping_add_stream(Grouping *grouping, const Schema *input, const Accumulators *set,
                           bool adds_groups, GroupStream **out, Error *err) {
    TRY(group_stream_create(&grouping->scheme, input, set, out, err));
    GroupingInput added = {*out, adds_groups};
    return LIST_PUSH(grouping->scheme.arena, grouping->inputs, added, err);
}

/* The rows of one form that all workers have left in one partition of a stream. */
typedef struct {
    const GroupStream *stream;
    RowForm form;
    uint32_t partition;
    int next_worker;
    const RowPage *page;
    uint32_t row;
} RowWalk;

/* Lists the next rows, up to BATCH_ROWS of them, and gives their number. */
static uint32_t walk_rows(RowWalk *walk, char **rows) {
    size_t width = walk->stream->layouts[walk->form].width;
    uint32_t count = 0;
    while (count < BATCH_ROWS) {
        if (!walk->page) {
            if (walk->next_worker == walk->stream->scheme->query->worker_count) break;
            RowBuffer *buffer = group_stream_buffer(walk->stream, walk->next_worker++, walk->form);
            if (buffer) walk->page = row_buffer_pages(buffer, walk->partition);
            continue;
        }
        uint32_t taken = MIN(BATCH_ROWS - count, walk->page->row_count - walk->row);
        char *row = walk->page->rows + walk->row * width;
        for (uint32_t i = 0; i < taken; i++, row += width) rows[count + i] = row;
        count += taken;
        walk->row += taken;
        if (walk->row < walk->page->row_count) continue;
        walk->page = walk->page->next;
        walk->row = 0;
    }
    return count;
}

/* Counts the distinct words of the first partition by the bits that they leave unset. */
static double estimate_groups(const Grouping *grouping) {
    enum { BIT_COUNT = 1 << SAMPLE_BITS, MAX_BATCHES = 256 };
    const GroupStream *stream = grouping->inputs.items[0].stream;
    uint64_t bits[BIT_COUNT / 64] = {0}, words[BATCH_ROWS + 8];
    char *rows[BATCH_ROWS];
    double row_count = 0, sampled_rows = 0;
    for (RowForm form = 0; form < ROW_FORMS; form++) {
        RowWalk walk = {.stream = stream, .form = form};
        for (uint32_t count, batch = 0; (count = walk_rows(&walk, rows)); batch++) {
            row_count += count;
            if (batch >= MAX_BATCHES) continue;
            sampled_rows += count;
            row_field_load(stream->scheme->coder.isa, &stream->layouts[form].fields[0], rows, count,
                           &(VectorSpace){.data = words});
            for (uint32_t i = 0; i < count; i++) {
                uint64_t bit = hash_word(words[i], 0) >> (64 - SAMPLE_BITS);
                bits[bit / 64] |= UINT64_C(1) << bit % 64;
            }
        }
    }
    double unset = BIT_COUNT;
    for (size_t i = 0; i < COUNT_OF(bits); i++) unset -= __builtin_popcountll(bits[i]);
    double distinct = unset ? BIT_COUNT * log(BIT_COUNT / unset) : sampled_rows;
    if (row_count > sampled_rows) distinct *= row_count / sampled_rows;
    return MIN(distinct, row_count) * grouping->partition_count;
}

static Status flush_worker(void *argument, int worker_id, size_t task, Error *err) {
    (void)worker_id;
    Grouping *grouping = argument;
    for (int i = 0; i < grouping->inputs.count; i++)
        TRY(group_stream_flush(grouping->inputs.items[i].stream, (int)task, err));
    return OK;
}

static StreamTotals total_streams(const Grouping *grouping) {
    StreamTotals totals = {0};
    for (int i = 0; i < grouping->inputs.count; i++)
        group_stream_total(grouping->inputs.items[i].stream, &totals);
    return totals;
}

Status grouping_seal(Grouping *grouping, NodeProfile *profile, Error *err) {
    GroupScheme *scheme = &grouping->scheme;
    uint64_t table_groups = total_streams(grouping).table_groups;
    bool overflowed = scheme->partition_bits >= 0;
    if (!overflowed)
        scheme->partition_bits =
            MIN(bit_width(table_groups / PARTITION_GROUPS), MAX_PARTITION_BITS);
    grouping->partition_count = UINT32_C(1) << scheme->partition_bits;

    size_t worker_count = (size_t)scheme->query->worker_count;
    if (grouping->partition_count > 1)
        TRY(query_parallel(scheme->query, worker_count, flush_worker, grouping, err));
    else
        for (size_t id = 0; id < worker_count; id++) TRY(flush_worker(grouping, 0, id, err));

    grouping->totals = total_streams(grouping);
    grouping->group_count = scheme->keys.count ? estimate_groups(grouping) : 1;
    profile->memory_bytes += grouping->totals.bytes;
    profile->method = scheme->keys.count == 0      ? NULL
                      : grouping->totals.used_raw  ? "partitioned"
                      : grouping->totals.used_runs ? "runs of keys"
                      : overflowed                 ? "hash, partitioned"
                                                   : "hash";
    return OK;
}

struct MergeSpace {
    Arena *arena;
    int64_t loaded; /* the partition, or NO_PARTITION */
    char **rows;
    uint32_t *groups, *sequence;
    /* By field of the widest row. */
    VectorSpace *spaces;
    Vector *fields;
    void **lanes;
};

static Status prepare_for_keys(GroupPartition *partition, Error *err) {
    const Grouping *grouping = partition->grouping;
    MergeSpace *space = partition->space;
    Arena *arena = space->arena;
    GroupTableOptions options = {&grouping->scheme.coder, grouping->scheme.partition_bits, NULL};
    TRY(group_table_create(arena, options, &partition->table, err));
    int field_count = 0;
    for (int i = 0; i < grouping->inputs.count; i++)
        for (RowForm form = 0; form < ROW_FORMS; form++)
            field_count =
                MAX(field_count, grouping->inputs.items[i].stream->layouts[form].field_count);
    TRY(ALLOC(arena, space->spaces, field_count, err));
    TRY(ALLOC(arena, space->fields, field_count, err));
    TRY(ALLOC(arena, space->lanes, field_count, err));
    TRY(ALLOC_BATCH(arena, space->rows, err));
    TRY(ALLOC_BATCH(arena, space->groups, err));
    TRY(ALLOC_BATCH(arena, space->sequence, err));
    for (uint32_t i = 0; i < BATCH_ROWS; i++) space->sequence[i] = i;
    return OK;
}

Status group_partition_create(Grouping *grouping, Arena *arena, GroupPartition **out, Error *err) {
    GroupPartition *partition;
    TRY(ALLOC(arena, partition, 1, err));
    partition->grouping = grouping;
    TRY(ALLOC(arena, partition->space, 1, err));
    *partition->space = (MergeSpace){.arena = arena, .loaded = NO_PARTITION};
    TRY(ALLOC(arena, partition->states, grouping->inputs.count, err));
    for (int i = 0; i < grouping->inputs.count; i++)
        TRY(states_create(arena, grouping->scheme.coder.isa, grouping->inputs.items[i].stream->set,
                          NULL, &partition->states[i], err));
    *out = partition;
    return grouping->scheme.keys.count ? prepare_for_keys(partition, err) : OK;
}

static Status load_fields(MergeSpace *space, Isa isa, const RowLayout *layout, uint32_t count,
                          Error *err) {
    for (int i = 0; i < layout->field_count; i++) {
        const RowField *field = &layout->fields[i];
        VectorSpace *room = &space->spaces[i];
        size_t width = storage_width(field->storage);
        if (room->width < width)
            TRY(vector_space_create(space->arena, type_of(width > 8 ? TYPE_TEXT : TYPE_BIGINT),
                                    room, err));
        space->fields[i] = row_field_load(isa, field, space->rows, count, room);
    }
    return OK;
}

static Status merge_rows(GroupPartition *partition, int input, RowForm form, Error *err) {
    const GroupingInput *from = &partition->grouping->inputs.items[input];
    const GroupStream *stream = from->stream;
    MergeSpace *space = partition->space;
    States *states = &partition->states[input];
    const Vector *fields = space->fields, *rest = &fields[stream->key_field_count];
    RowWalk walk = {.stream = stream, .form = form, .partition = (uint32_t)space->loaded};
    for (uint32_t count; (count = walk_rows(&walk, space->rows));) {
        TRY(query_check_running(stream->scheme->query, err));
        TRY(load_fields(space, states->isa, &stream->layouts[form], count, err));
        TRY((from->adds_groups ? group_table_add : group_table_find)(
            partition->table, fields[0].data, &fields[1], count, space->groups, err));
        /* Rows that found no group go to a spare one. */
        TRY(states_extend(states, group_table_count(partition->table) + !from->adds_groups, err));
        if (form == ROWS_RAW) {
            TRY(states_update(states, space->groups, rest, count, err));
            continue;
        }
        for (int i = 0; i < stream->set->lanes.count; i++)
            space->lanes[i] = space->spaces[stream->key_field_count + i].data;
        states_merge(states, space->groups, space->lanes, space->sequence, count);
    }
    return OK;
}

static void release_partition(const Grouping *grouping, uint32_t index) {
    for (int i = 0; i < grouping->inputs.count; i++)
        for (int id = 0; id < grouping->scheme.query->worker_count; id++)
            for (RowForm form = 0; form < ROW_FORMS; form++) {
                RowBuffer *buffer = group_stream_buffer(grouping->inputs.items[i].stream, id, form);
                if (buffer) row_buffer_release(buffer, index);
            }
}

static Status merge_without_keys(GroupPartition *partition, Error *err) {
    static const uint32_t only_group = 0;
    const Grouping *grouping = partition->grouping;
    partition->group_count = 1;
    for (int i = 0; i < grouping->inputs.count; i++) {
        TRY(states_extend(&partition->states[i], 1, err));
        for (int id = 0; id < grouping->scheme.query->worker_count; id++) {
            const States *part = group_stream_states(grouping->inputs.items[i].stream, id);
            if (part) states_merge(&partition->states[i], &only_group, part->lanes, &only_group, 1);
        }
    }
    return OK;
}

Status group_partition_load(GroupPartition *partition, uint32_t index, Error *err) {
    const Grouping *grouping = partition->grouping;
    MergeSpace *space = partition->space;
    int input_count = grouping->inputs.count;
    for (int i = 0; i < input_count; i++) states_clear(&partition->states[i]);
    if (!partition->table) return merge_without_keys(partition, err);

    if (space->loaded != NO_PARTITION) release_partition(grouping, (uint32_t)space->loaded);
    space->loaded = index;
    group_table_clear(partition->table);
    for (int i = 0; i < input_count; i++)
        for (RowForm form = 0; form < ROW_FORMS; form++) TRY(merge_rows(partition, i, form, err));
    partition->group_count = group_table_count(partition->table);
    for (int i = 0; i < input_count; i++)
        TRY(states_extend(&partition->states[i], partition->group_count, err));
    return OK;
}
