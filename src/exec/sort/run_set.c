#include "exec/sort/run_set.h"

enum { MIN_CHUNK_BYTES = 128 << 10 };

typedef struct {
    RunWriter *writer;
    Arena *arena;
    SortedRuns runs;
} RunWorker;

/* The runs that one pass wrote, whose files end together. */
typedef struct {
    Arena *arena;
    RunWorker *workers;
    SortedRuns runs; /* once the pass has ended */
} Generation;

struct RunSet {
    Query *query;
    Arena *arena;
    const RowOrder *order;
    WorkArea *area;
    WorkHold *hold;
    NodeProfile *profile;
    const KeyRange *ranges;
    size_t share_bytes; /* once all runs are written */
    int passes;
    Generation present;
    RunMerge *merge; /* of the present runs, once planned */
};

static Status start_generation(RunSet *set, Generation *out, Error *err) {
    *out = (Generation){0};
    TRY(arena_create_child(set->arena, &out->arena, err));
    return ALLOC(out->arena, out->workers, set->query->worker_count, err);
}

static Status start_worker(const RunSet *set, Generation *generation, int worker_id,
                           RunWorker **out, Error *err) {
    RunWorker *worker = *out = &generation->workers[worker_id];
    if (worker->writer) return OK;
    TRY(arena_create_child(generation->arena, &worker->arena, err));
    return run_writer_create(set->query, generation->arena, set->order, &worker->writer, err);
}

Status run_set_create(Query *query, Arena *arena, const RowOrder *order, WorkArea *area,
                      NodeProfile *profile, RunSet **out, Error *err) {
    RunSet *set;
    TRY(ALLOC(arena, set, 1, err));
    *set =
        (RunSet){.query = query, .arena = arena, .order = order, .area = area, .profile = profile};
    TRY(work_hold_create(area, arena, &set->hold, err));
    *out = set;
    return start_generation(set, &set->present, err);
}

Status run_set_write(RunSet *set, int worker_id, const SortedRows *rows, bool as_written,
                     Error *err) {
    RunWorker *worker;
    SortedRun run;
    TRY(start_worker(set, &set->present, worker_id, &worker, err));
    TRY(run_writer_write(worker->writer, rows, work_area_share(set->area), &run, err));
    run.as_written = as_written;
    return run.first ? LIST_PUSH(worker->arena, worker->runs, run, err) : OK;
}

size_t run_set_size(const RunSet *set, int worker_id) {
    return run_writer_size(set->present.workers[worker_id].writer);
}

static size_t chunk_bytes(const RunSet *set) {
    return MAX(set->share_bytes / 4 * 3, MIN_CHUNK_BYTES);
}

static void hold_room(RunSet *set, size_t worker_bytes) {
    size_t bytes = 0;
    for (int id = 0; id < set->query->worker_count; id++)
        bytes += run_set_size(set, id) + worker_bytes;
    work_hold_set(set->hold, bytes);
}

static void count_pass(RunSet *set) {
    for (int id = 0; id < set->query->worker_count; id++)
        set->profile->temp_bytes += run_writer_spilled_size(set->present.workers[id].writer);
    set->passes++;
    set->profile->passes = MAX(set->profile->passes, set->passes);
}

static void replace_generation(RunSet *set, const Generation *next) {
    arena_destroy(set->present.arena);
    set->present = *next;
    set->merge = NULL;
    count_pass(set);
}

typedef struct {
    const RunSet *set;
    const RunMerge *merge;
    Generation *to;
    SortedRun *pieces; /* by chunk */
} Rewrite;

static Status rewrite_chunk(void *argument, int worker_id, size_t chunk, Error *err) {
    const Rewrite *rewrite = argument;
    RunWorker *worker;
    SortedRows rows;
    Arena *scratch;
    TRY(start_worker(rewrite->set, rewrite->to, worker_id, &worker, err));
    TRY(arena_create_child(worker->arena, &scratch, err));
    TRY(run_merge_load(rewrite->merge, chunk, scratch, &rows, err));
    TRY(run_writer_write(worker->writer, &rows, rewrite->set->share_bytes, &rewrite->pieces[chunk],
                         err));
    arena_destroy(scratch);
    return OK;
}

/* Adds the merge's rows to `to` as one run. */
static Status rewrite_merge(RunSet *set, const RunMerge *merge, Generation *to, Error *err) {
    Rewrite rewrite = {set, merge, to, NULL};
    size_t chunk_count = run_merge_chunk_count(merge);
    hold_room(set, run_merge_chunk_size(merge));
    TRY(ALLOC(set->present.arena, rewrite.pieces, chunk_count, err));
    TRY(query_parallel(set->query, chunk_count, rewrite_chunk, &rewrite, err));
    SortedRun run = {0};
    for (size_t i = 0; i < chunk_count; i++) sorted_run_extend(&run, rewrite.pieces[i]);
    return LIST_PUSH(to->arena, to->runs, run, err);
}

static size_t largest_block(const RunSet *set, const SortedRun *run) {
    size_t bytes = 0;
    for (const SortedBlock *block = run->first; block; block = block->next)
        bytes = MAX(bytes, sorted_block_size(set->order, block));
    return bytes;
}

static MergeOptions options_from(const RunSet *set, int first, int end) {
    return (MergeOptions){set->order,  set->ranges,      set->present.runs.items + first,
                          end - first, chunk_bytes(set), false};
}

static Status merge_neighbours(RunSet *set, Error *err) {
    const SortedRuns *runs = &set->present.runs;
    Generation next;
    TRY(start_generation(set, &next, err));
    for (int first = 0, end = 0; first < runs->count; first = end) {
        for (size_t bytes = 0; end < runs->count; end++) {
            bytes += largest_block(set, &runs->items[end]);
            if (end - first >= 2 && bytes > chunk_bytes(set) / 2) break;
        }
        MergeOptions options = options_from(set, first, end);
        options.must_merge = true;
        Arena *scratch;
        RunMerge *merge;
        TRY(arena_create_child(set->arena, &scratch, err));
        TRY(run_merge_create(set->query, scratch, &options, &merge, err));
        TRY(rewrite_merge(set, merge, &next, err));
        arena_destroy(scratch);
    }
    replace_generation(set, &next);
    return OK;
}

Status run_set_plan(RunSet *set, const KeyRange *ranges, const RunMerge **out, Error *err) {
    set->ranges = ranges;
    Generation *present = &set->present;
    for (int id = 0; id < set->query->worker_count; id++)
        for (int i = 0; i < present->workers[id].runs.count; i++)
            TRY(LIST_PUSH(present->arena, present->runs, present->workers[id].runs.items[i], err));
    count_pass(set);
    hold_room(set, 0);
    set->share_bytes = work_area_share(set->area);
    for (;;) {
        MergeOptions options = options_from(set, 0, present->runs.count);
        Arena *arena;
        TRY(arena_create_child(present->arena, &arena, err));
        TRY(run_merge_create(set->query, arena, &options, &set->merge, err));
        if (set->merge) break;
        arena_destroy(arena);
        TRY(merge_neighbours(set, err));
    }
    hold_room(set, run_merge_chunk_size(set->merge));
    *out = set->merge;
    return OK;
}

Status run_set_unite(RunSet *set, SortedRun *out, Error *err) {
    if (set->present.runs.count > 1) {
        Generation next;
        TRY(start_generation(set, &next, err));
        TRY(rewrite_merge(set, set->merge, &next, err));
        replace_generation(set, &next);
    }
    hold_room(set, 0);
    *out = set->present.runs.items[0];
    return OK;
}
