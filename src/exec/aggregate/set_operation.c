/* INTERSECT and EXCEPT, on one counting table: a grouping by all columns that counts each input's
 * rows apart. Only the left input makes groups. The counts say how often a row is given. */
#include "exec/aggregate/group_reader.h"

typedef struct {
    Sink sink;
    GroupStream *stream;
    Accumulators counter;
} SetInput;

typedef struct {
    GroupSource source;
    SetInput inputs[2]; /* by Side */
    SetKind kind;
    int *output_keys; /* by output column */
} SetOperation;

typedef struct {
    GroupReader base;
    int64_t copies_given; /* of the next group */
} SetReader;

static Status write_input(Sink *sink, int worker_id, size_t morsel, const Batch *batch,
                          Error *err) {
    (void)morsel;
    return group_stream_write(((SetInput *)sink)->stream, worker_id, batch, err);
}

static Status finish_left(Sink *sink, Error *err) {
    (void)err;
    SetOperation *set = OWNER_OF(sink, SetOperation, inputs[SIDE_LEFT]);
    StreamTotals totals = {0};
    group_stream_total(set->inputs[SIDE_LEFT].stream, &totals);
    if (totals.rows == 0) set->inputs[SIDE_RIGHT].sink.satisfied = true;
    return OK;
}

static Status finish_right(Sink *sink, Error *err) {
    SetOperation *set = OWNER_OF(sink, SetOperation, inputs[SIDE_RIGHT]);
    return group_source_seal(&set->source, err);
}

static Status seek(Reader *base, size_t morsel, Error *err) {
    ((SetReader *)base)->copies_given = 0;
    return group_reader_seek(base, morsel, err);
}

static const int64_t *counts_of(const GroupReader *reader, Side side) {
    return reader->partition->states[side].lanes[0];
}

static uint32_t list_once(GroupReader *reader, bool wanted_on_right, uint32_t room) {
    const int64_t *right = counts_of(reader, SIDE_RIGHT);
    uint32_t *window = reader->window, count = 0, group = reader->next_group;
    for (uint32_t end = reader->partition->group_count; group < end && count < room; group++) {
        window[count] = group;
        count += (right[group] > 0) == wanted_on_right;
    }
    reader->next_group = group;
    return count;
}

static uint32_t list_copies(SetReader *set_reader, SetKind kind, uint32_t room) {
    GroupReader *reader = &set_reader->base;
    const int64_t *left = counts_of(reader, SIDE_LEFT), *right = counts_of(reader, SIDE_RIGHT);
    uint32_t count = 0;
    for (; reader->next_group < reader->partition->group_count; reader->next_group++) {
        uint32_t group = reader->next_group;
        int64_t copies =
            kind == SET_INTERSECT_ALL ? MIN(left[group], right[group]) : left[group] - right[group];
        for (; set_reader->copies_given < copies; set_reader->copies_given++) {
            if (count == room) return count;
            reader->window[count++] = group;
        }
        set_reader->copies_given = 0;
    }
    return count;
}

static bool keeps_copies(SetKind kind) {
    return kind == SET_INTERSECT_ALL || kind == SET_EXCEPT_ALL;
}

static Status advance(Reader *base, uint32_t *row_count, Error *err) {
    SetReader *reader = (SetReader *)base;
    const SetOperation *set = (const SetOperation *)reader->base.base.source;
    const GroupPartition *partition = reader->base.partition;
    do {
        TRY(group_reader_refill(&reader->base, err));
        uint32_t room = partition->window_rows;
        *row_count = keeps_copies(set->kind)
                         ? list_copies(reader, set->kind, room)
                         : list_once(&reader->base, set->kind == SET_INTERSECT, room);
    } while (*row_count == 0 && partition->group_count);
    return OK;
}

static Status read_column(Reader *base, int column, const uint32_t *rows, uint32_t count,
                          Vector *out, Error *err) {
    (void)err;
    GroupReader *reader = (GroupReader *)base;
    const SetOperation *set = (const SetOperation *)reader->base.source;
    int key = set->output_keys[breaker_reader_output(&reader->base, column)];
    *out = group_table_read(reader->partition->table, key, group_reader_choose(reader, rows, count),
                            count, &reader->base.spaces[column]);
    return OK;
}

static Status add_input(const BreakerSpec *spec, SetOperation *set, Side side, Error *err) {
    static const SinkOps ops[] = {[SIDE_LEFT] = {.write = write_input, .finish = finish_left},
                                  [SIDE_RIGHT] = {.write = write_input, .finish = finish_right}};
    SetInput *input = &set->inputs[side];
    input->sink.ops = &ops[side];
    int lane;
    if (side == SIDE_RIGHT || keeps_copies(set->kind))
        TRY(accumulators_add(spec->arena, &input->counter, ACCUMULATE_COUNT, NULL, NULL, &lane,
                             err));
    return grouping_add_stream(set->source.grouping, spec->input, &input->counter,
                               side == SIDE_LEFT, &input->stream, err);
}

Status set_operation_create(const BreakerSpec *spec, Breaker *out, Sink **right, Error *err) {
    static const ReaderOps reader_ops = {.seek = seek, .advance = advance, .read = read_column};
    const ColumnIds *output = &spec->node->output;
    assert(spec->input->count > 0);
    SetOperation *set;
    TRY(ALLOC(spec->arena, set, 1, err));
    set->kind = spec->node->set.kind;
    TRY(breaker_source_init(&set->source.base, spec, "set operation", &reader_ops,
                            sizeof(SetReader), err));
    TRY(ALLOC(spec->arena, set->output_keys, output->count, err));
    for (int i = 0; i < output->count; i++)
        set->output_keys[i] = schema_find(spec->input, output->items[i]);
    TRY(grouping_create(spec, spec->arena, spec->input, &set->source.grouping, err));
    TRY(add_input(spec, set, SIDE_LEFT, err));
    TRY(add_input(spec, set, SIDE_RIGHT, err));
    *out = (Breaker){&set->inputs[SIDE_LEFT].sink, &set->source.base.base};
    *right = &set->inputs[SIDE_RIGHT].sink;
    return OK;
}
