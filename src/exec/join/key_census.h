/* key_census.h: the duplicates and collisions among a sealed table's keys, for the profile. */
#pragma once
#include "exec/join/join_table.h"

/* Adds to the join's profile. The buckets of a large table are gone through only if `detailed`. */
void key_census_take(const JoinTable *table, bool detailed);
