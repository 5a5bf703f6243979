#include "base/work_area.h"

enum {
    WORKER_BUFFER_BYTES = 6 << 20, /* what a worker's readers and batches commonly take */
    MIN_CEILING_BYTES = 256 << 10,
};
/* Of the memory that is free: an area may always take the first share, and never more than the
 * second, since the estimates of what comes later may be wrong either way. */
static const double LEAST_SHARE = 0.4, GREATEST_SHARE = 0.85;

struct WorkArea {
    Memory *memory;
    size_t limit_bytes, buffer_bytes;
    double later_bytes;
    size_t fixed_bytes; /* 0 until fixed */
    bool ended;         /* holders in child arenas may still report */
    atomic_size_t held, peak;
    WorkAreaGauge *gauge; /* may be NULL */
    int worker_count;
    atomic_int part_count;
};

static void give_up(void *argument) {
    WorkArea *area = argument;
    memory_promise(area->memory, area->fixed_bytes ? area->fixed_bytes : area->held, 0);
    area->ended = true;
    if (area->gauge) area->gauge->active = false;
}

Status work_area_create(const Query *query, Arena *arena, double later_bytes, WorkArea **out,
                        Error *err) {
    WorkArea *area;
    TRY(ALLOC(arena, area, 1, err));
    *area = (WorkArea){.memory = query->memory,
                       .limit_bytes = query->work_area_limit ? query->work_area_limit : SIZE_MAX,
                       .buffer_bytes = (size_t)query->worker_count * WORKER_BUFFER_BYTES,
                       .worker_count = query->worker_count,
                       .later_bytes = later_bytes};
    *out = area;
    return arena_defer(arena, give_up, area, err);
}

void work_area_watch(WorkArea *area, WorkAreaGauge *gauge) {
    area->gauge = gauge;
    gauge->ceiling_bytes = work_area_ceiling(area);
    gauge->active = true;
}

static void show(WorkAreaGauge *gauge, size_t held, size_t ceiling) {
    atomic_store_explicit(&gauge->held_bytes, held, memory_order_relaxed);
    atomic_store_explicit(&gauge->ceiling_bytes, ceiling, memory_order_relaxed);
    atomic_raise(&gauge->peak_bytes, held);
}

size_t work_area_ceiling(const WorkArea *area) {
    if (area->fixed_bytes) return area->fixed_bytes;
    double limit = (double)memory_limit(area->memory),
           promised = (double)memory_promised(area->memory);
    double buffers = MIN(MAX((double)area->buffer_bytes, limit / 16), limit * 0.4);
    double outside_areas = (double)memory_used(area->memory) - promised;
    double free = limit - MAX(buffers, outside_areas + buffers / 2) - promised + (double)area->held;
    double ceiling =
        MIN(MAX(free - 1.5 * area->later_bytes, LEAST_SHARE * free), GREATEST_SHARE * free);
    return MIN((size_t)MAX(ceiling, MIN_CEILING_BYTES), area->limit_bytes);
}

bool work_area_report(WorkArea *area, size_t *reported, size_t bytes) {
    size_t before = *reported, held = area->held;
    if (bytes != before) {
        *reported = bytes;
        held = atomic_fetch_add(&area->held, bytes - before) + (bytes - before);
        if (!area->fixed_bytes && !area->ended) memory_promise(area->memory, before, bytes);
        atomic_raise(&area->peak, held);
        if (area->gauge && !area->ended) show(area->gauge, held, work_area_ceiling(area));
    }
    return held <= work_area_ceiling(area);
}

void work_area_fix(WorkArea *area) {
    if (area->fixed_bytes) return;
    area->fixed_bytes = work_area_ceiling(area);
    memory_promise(area->memory, area->held, area->fixed_bytes);
}

static void remove_part(void *area) { ((WorkArea *)area)->part_count--; }

Status work_area_add_part(WorkArea *area, Arena *arena, Error *err) {
    area->part_count++;
    return arena_defer(arena, remove_part, area, err);
}

size_t work_area_share(const WorkArea *area) {
    int part_count = area->part_count;
    return work_area_ceiling(area) / (size_t)(MAX(part_count, 1) * area->worker_count);
}

struct WorkHold {
    WorkArea *area;
    atomic_size_t bytes;
};

void work_hold_set(WorkHold *hold, size_t bytes) {
    size_t before = atomic_exchange(&hold->bytes, bytes);
    if (before != bytes) work_area_report(hold->area, &before, bytes);
}

static void end_hold(void *hold) { work_hold_set(hold, 0); }

Status work_hold_create(WorkArea *area, Arena *arena, WorkHold **out, Error *err) {
    TRY(ALLOC(arena, *out, 1, err));
    (*out)->area = area;
    return arena_defer(arena, end_hold, *out, err);
}

size_t work_area_peak(const WorkArea *area) { return area->peak; }

size_t work_area_limit_for(const Query *query, size_t bytes) {
    /* An area leaves half as much again for those to come, and the buffers may take a sixteenth. */
    return (size_t)(1.5 * (double)bytes / GREATEST_SHARE) +
           2 * (size_t)query->worker_count * WORKER_BUFFER_BYTES;
}

int work_area_affordable_workers(const Memory *memory, int wanted) {
    size_t affordable = memory_limit(memory) * 2 / 5 / WORKER_BUFFER_BYTES;
    return (int)MIN(MAX(affordable, 1), (size_t)wanted);
}
