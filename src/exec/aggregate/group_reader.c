#include "exec/aggregate/group_reader.h"

Status group_source_seal(GroupSource *source, Error *err) {
    TRY(grouping_seal(source->grouping, err));
    source->base.morsel_count = source->grouping->partition_count;
    source->base.base.row_count = source->grouping->group_count;
    return OK;
}

Status group_reader_seek(Reader *base, size_t morsel, Error *err) {
    GroupReader *reader = (GroupReader *)base;
    if (!reader->partition) {
        Arena *arena = reader->base.arena;
        Grouping *grouping = ((GroupSource *)reader->base.source)->grouping;
        TRY(ALLOC_BATCH(arena, reader->window, err));
        TRY(ALLOC_BATCH(arena, reader->chosen, err));
        TRY(group_partition_create(grouping, &reader->partition, err));
    }
    reader->next_group = 0;
    return group_partition_load(reader->partition, (uint32_t)morsel, err);
}

Status group_reader_refill(GroupReader *reader, Error *err) {
    if (reader->next_group < reader->partition->group_count) return OK;
    reader->next_group = 0;
    return group_partition_next(reader->partition, err);
}

const uint32_t *group_reader_choose(GroupReader *reader, const uint32_t *rows, uint32_t count) {
    if (!rows) return reader->window;
    for (uint32_t i = 0; i < count; i++) reader->chosen[i] = reader->window[rows[i]];
    return reader->chosen;
}
