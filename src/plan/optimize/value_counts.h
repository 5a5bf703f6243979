/* value_counts.h: how often the values of a sample repeat, and what that says of the whole. */
#pragma once
#include "plan/optimize/estimate.h"

/* Neighbours with one value count as one run. That makes a stretch of a column that is clustered by
 * its value as good as a random sample of the runs. */
typedef struct {
    uint32_t rows, nulls, runs;
    uint32_t distinct, seen_once, seen_twice; /* values, by their number of runs */
    HotValue hot[MAX_HOT_VALUES];
    int hot_count;
} ValueCounts;

/* Gives 0 for a NULL and nothing else. Integers of either width hash alike. */
void hash_values(const Vector *vector, Type type, uint32_t count, uint64_t *hashes);

MUST_CHECK Status count_values(Arena *arena, const uint64_t *hashes, uint32_t count,
                               ValueCounts *out, Error *err);

/* The distinct values among `total_rows`, of which the counted ones are a sample. */
double extrapolate_distinct(const ValueCounts *counts, double total_rows);
