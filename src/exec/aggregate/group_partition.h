/* group_partition.h: the second half of a grouping: one thread merges one partition at a time.
 *
 * The rows, from memory and from disk, go through a table, so a key with any number of rows takes
 * the room of one group. If the groups outgrow the thread's share of the work area, the partition
 * is split by another hash, as often as it takes, and its groups come in several pieces. */
#pragma once
#include "exec/aggregate/grouping.h"

typedef struct MergeSpace MergeSpace;

typedef struct {
    Grouping *grouping;
    uint32_t group_count; /* of the piece; 0 at the partition's end */
    uint32_t window_rows; /* how many of its groups make a batch */
    GroupTable *table;    /* NULL if there are no keys */
    States *states;       /* by stream, in the order added */
    MergeSpace *space;
} GroupPartition;

/* Thread-safe. It lives as long as the grouping, which must be sealed. */
MUST_CHECK Status group_partition_create(Grouping *grouping, GroupPartition **out, Error *err);
/* Merges the first piece of a partition. What came from the last piece, text included, ends. */
MUST_CHECK Status group_partition_load(GroupPartition *partition, uint32_t index, Error *err);
/* Likewise, the partition's next piece. */
MUST_CHECK Status group_partition_next(GroupPartition *partition, Error *err);
