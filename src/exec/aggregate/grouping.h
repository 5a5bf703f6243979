/* grouping.h: rows from one or more streams, grouped by the same keys.
 *
 * Every stream has accumulators of its own: the two inputs of a set operation are two streams, and
 * so are the rows of an aggregation and the distinct values of one of its columns. Workers write to
 * the streams (group_stream.h), which leaves the rows in partitions. Once the grouping is sealed,
 * readers merge one partition at a time (group_partition.h), hand out its groups, and give its
 * memory back. So each partition can be read only once. */
#pragma once
#include "exec/aggregate/group_stream.h"
#include "exec/aggregate/group_table.h"
#include "exec/breaker.h"

#include <pthread.h>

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
    size_t merge_bytes; /* the most for each reader's groups */
    NodeProfile *profile;
    pthread_mutex_t profile_lock;
} Grouping;

/* NULL keys are equal. With no keys there is exactly one group, even if there are no rows. */
MUST_CHECK Status grouping_create(const BreakerSpec *spec, Arena *arena, const Schema *keys,
                                  Grouping **out, Error *err);
MUST_CHECK Status grouping_add_stream(Grouping *grouping, const Schema *input,
                                      const Accumulators *set, bool adds_groups, GroupStream **out,
                                      Error *err);
/* On the calling thread, after all writes. Fills in the profile. */
MUST_CHECK Status grouping_seal(Grouping *grouping, Error *err);

/* Thread-safe. Counts bytes written to disk, by a split at that depth or by the streams at 0. */
void grouping_count_spill(Grouping *grouping, uint64_t temp_bytes, int depth);
