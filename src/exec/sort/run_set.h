/* run_set.h: the runs of a sort that did not fit in memory, and the passes that make them fewer. */
#pragma once
#include "base/work_area.h"
#include "exec/profile.h"
#include "exec/sort/run_merge.h"

typedef struct RunSet RunSet;

/* The set lives in `arena`. It counts its temporary bytes and passes in `profile`. */
MUST_CHECK Status run_set_create(Query *query, Arena *arena, const RowOrder *order, WorkArea *area,
                                 NodeProfile *profile, RunSet **out, Error *err);
/* Writes one run. Calls may overlap if their `worker_id`s differ. */
MUST_CHECK Status run_set_write(RunSet *set, int worker_id, const SortedRows *rows, bool as_written,
                                Error *err);
/* What the worker's runs take in memory. */
size_t run_set_size(const RunSet *set, int worker_id);

/* On the calling thread, after all writes: merges neighbouring runs until what is left can be
 * merged at once, and holds the room for that. `ranges` must live as long as the set. */
MUST_CHECK Status run_set_plan(RunSet *set, const KeyRange *ranges, const RunMerge **out,
                               Error *err);
/* After that, and in place of reading the merge: writes it out as one run. */
MUST_CHECK Status run_set_unite(RunSet *set, SortedRun *out, Error *err);
