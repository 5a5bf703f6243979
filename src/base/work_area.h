/* work_area.h: an operator's share of the memory budget.
 *
 * The budget refuses allocations; a work area says, well before that, when to spill. Each operator
 * that can spill reports what it holds, and may grow to a part of what the others have left, so
 * operators and concurrent queries that want more than there is end up with like shares. Part of
 * the budget is kept back for what cannot spill: readers, writers and batches. Thread-safe. */
#pragma once
#include "base/query.h"

typedef struct WorkArea WorkArea;

/* An area's state, for any thread to read, also after the area has ended. */
typedef struct {
    atomic_bool active;
    atomic_size_t held_bytes, peak_bytes, ceiling_bytes;
} WorkAreaGauge;

/* `later_bytes` estimates what the query's operators that have yet to start will want. The area
 * lives in `arena`, and gives up what it holds when that ends. */
MUST_CHECK Status work_area_create(const Query *query, Arena *arena, double later_bytes,
                                   WorkArea **out, Error *err);

/* Keeps `gauge`, which must outlive the area, up to date. Call it before any report. */
void work_area_watch(WorkArea *area, WorkAreaGauge *gauge);

/* The most that the area should hold now. It changes as other areas grow and end. */
size_t work_area_ceiling(const WorkArea *area);

/* Says that one holder, such as a worker, now holds `bytes` where it last said `*reported`, which
 * this updates. Count what finishing will need too. Returns whether all holders together are
 * within the ceiling. Call it per batch. */
bool work_area_report(WorkArea *area, size_t *reported, size_t bytes);

/* Fixes the ceiling where it is, and keeps that much for the area whatever it holds: for an
 * operator that will work through its spilled partitions while others grow. No holder may be
 * reporting. */
void work_area_fix(WorkArea *area);

/* For an operator made of several parts that fill at the same time, such as two sorts: counts one
 * more part until `arena`, which must not outlive the area's, ends. */
MUST_CHECK Status work_area_add_part(WorkArea *area, Arena *arena, Error *err);
/* The ceiling, divided evenly among the parts and the query's workers. */
size_t work_area_share(const WorkArea *area);

/* A holder that any thread may report for, and that reports 0 when its arena ends. That must not
 * outlive the area's. */
typedef struct WorkHold WorkHold;
MUST_CHECK Status work_hold_create(WorkArea *area, Arena *arena, WorkHold **out, Error *err);
void work_hold_set(WorkHold *hold, size_t bytes);

/* The most that its holders have reported together. */
size_t work_area_peak(const WorkArea *area);

/* A memory limit under which the query's areas may hold so much together. */
size_t work_area_limit_for(const Query *query, size_t bytes);

/* How many workers a query should use, so that their buffers leave room for the work. */
int work_area_affordable_workers(const Memory *memory, int wanted);
