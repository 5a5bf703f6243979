/* grouping.h: rows from one or more streams, grouped by the same keys.
 *
 * Every stream has accumulators of its own: the two inputs of a set operation are two streams, and
 * so are the rows of an aggregation and the distinct values of one of its columns. Workers write to
 * the streams (group_stream.h), which leaves the rows in partitions. Once the grouping is sealed,
 * a reader merges one partition at a time into a table small enough for the cache, hands out its
 * groups, and gives its memory back. So each partition can be read only once. */
#pragma once
#include "exec/aggregate/group_stream.h"
#include "exec/aggregate/group_table.h"
#include "exec/profile.h"

typedef struct {
    GroupStream *stream;
    bool adds_groups; /* if not, its rows count only in groups that earlier streams have made */
} GroupingInput;

typedef struct {
    GroupScheme scheme;
    LIST(GroupingInput) inputs;
    /* Once sealed. */
    uint32_t partition_count;
    double group_count; /* an estimate */
    StreamTotals totals;
} Grouping;

/* NULL keys are equal. With no keys there is exactly one group, even if there are no rows. */
MUST_CHECK Status grouping_create(Query *query, Arena *arena, const Schema *keys, double input_rows,
                                  Grouping **out, Error *err);
MUST_CHECK Status grouping_add_stream(Grouping *grouping, const Schema *input,
                                      const Accumulators *set, bool adds_groups, GroupStream **out,
                                      Error *err);
/* On the calling thread, after all writes. Adds its memory to `profile`, and names its method. */
MUST_CHECK Status grouping_seal(Grouping *grouping, NodeProfile *profile, Error *err);

typedef struct MergeSpace MergeSpace;

/* One thread's view of one partition at a time. */
typedef struct {
    Grouping *grouping;
    uint32_t group_count;
    GroupTable *table; /* NULL if there are no keys */
    States *states;    /* by stream, in the order added */
    MergeSpace *space;
} GroupPartition;

MUST_CHECK Status group_partition_create(Grouping *grouping, Arena *arena, GroupPartition **out,
                                         Error *err);
/* Merges a partition. What came from the last one, text included, ends here. */
MUST_CHECK Status group_partition_load(GroupPartition *partition, uint32_t index, Error *err);
