/* group_reader.h: the Source of an operator that is a Grouping: a morsel per partition. */
#pragma once
#include "exec/aggregate/group_partition.h"
#include "exec/breaker_source.h"

typedef struct {
    BreakerSource base;
    Grouping *grouping;
} GroupSource;

/* The operator's `advance` moves `next_group` on and lists the window's groups in `window`. */
typedef struct {
    BreakerReader base;
    GroupPartition *partition;
    uint32_t next_group;
    uint32_t *window, *chosen;
} GroupReader;

/* Seals the grouping, and sets the source's morsels and estimated rows. */
MUST_CHECK Status group_source_seal(GroupSource *source, Error *err);

/* For ReaderOps. */
MUST_CHECK Status group_reader_seek(Reader *base, size_t morsel, Error *err);
/* Goes on to the partition's next piece if this one is used up. At the end it has no groups. */
MUST_CHECK Status group_reader_refill(GroupReader *reader, Error *err);
/* The groups of the window's listed `rows`, or of all if that is NULL. */
const uint32_t *group_reader_choose(GroupReader *reader, const uint32_t *rows, uint32_t count);
