#include "api/run.h"

#include <sched.h>
#include <time.h>

#include "base/work_area.h"
#include "kernel/hash.h"

static int64_t wall_clock_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static Status fill_run(tenon_connection *connection, Arena *holder, Run **out, Error *err) {
    const Settings *settings = &connection->settings;
    Run *run;
    TRY(ALLOC(holder, run, 1, err));
    *run = (Run){
        .holder = holder,
        .connection = connection,
        .query = {.memory = connection->database->memory,
                  .pool = connection->database->pool,
                  .worker_count =
                      work_area_affordable_workers(connection->database->memory, settings->threads),
                  .work_area_limit = settings->work_area_limit,
                  .batch_rows = settings->batch_rows,
                  .isa = settings->isa,
                  .seed = hash_word(connection->seed_state++, 0),
                  .now_us = wall_clock_us(),
                  .temp_dir = arena_string(holder, settings->temp_dir, strlen(settings->temp_dir))},
        .request = {.catalog = connection->catalog, .optimizer = settings->optimizer},
        .cancel_count = atomic_load(&connection->cancel_count)};
    TRY(ARENA_CHECK(holder, run->query.temp_dir, err));
    TRY(arena_create_child(holder, &run->query.arena, err));
    *out = run;
    return OK;
}

Status run_begin(tenon_connection *connection, Run **out, Error *err) {
    Arena *holder;
    TRY(arena_create_child(connection->arena, &holder, err));
    if (fill_run(connection, holder, out, err) != OK) {
        arena_destroy(holder);
        return FAILED;
    }
    catalog_begin_statement(connection->catalog, holder);
    run_resume(*out);
    return OK;
}

/* tenon_cancel counts first and then looks for the run, and this does the reverse, so one of the
 * two sees the other. */
void run_resume(Run *run) {
    atomic_store(&run->connection->working, run);
    if (atomic_load(&run->connection->cancel_count) != run->cancel_count)
        atomic_store(&run->query.canceled, true);
}

void run_pause(Run *run) { atomic_store(&run->connection->working, NULL); }

void run_end(Run *run) {
    if (!run) return;
    run_pause(run);
    while (atomic_load(&run->connection->visitors)) sched_yield();
    arena_destroy(run->query.arena);
    arena_destroy(run->holder);
}

void tenon_cancel(tenon_connection *connection) {
    atomic_fetch_add(&connection->cancel_count, 1);
    atomic_fetch_add(&connection->visitors, 1);
    Run *run = atomic_load(&connection->working);
    if (run) atomic_store(&run->query.canceled, true);
    atomic_fetch_sub(&connection->visitors, 1);
}

double tenon_progress(tenon_connection *connection) {
    atomic_fetch_add(&connection->visitors, 1);
    Run *run = atomic_load(&connection->working);
    const Profile *profile = run ? atomic_load(&run->profile) : NULL;
    size_t done = profile ? atomic_load(&profile->morsels_done) : 0;
    size_t total = profile ? atomic_load(&profile->morsels_total) : 0;
    atomic_fetch_sub(&connection->visitors, 1);
    return total ? (double)MIN(done, total) / (double)total : -1;
}

Status run_plan(Run *run, const AstQuery *ast, Error *err) {
    Plan *plan;
    TRY(plan_query(&run->query, run->query.arena, &run->request, ast, &plan, err));
    run->plan = plan;
    if (run->plan_only) return OK;
    TRY(execution_create(&run->query, plan, &run->execution, err));
    atomic_store(&run->profile, execution_profile(run->execution));
    return OK;
}

Status run_list_columns(Run *run, const char *const *names, int count, Error *err) {
    run->listed = true;
    run->columns = (Schema){0};
    for (int i = 0; i < count; i++) {
        Column column = {.id = i, .name = names[i], .type = type_of(TYPE_TEXT)};
        TRY(LIST_PUSH(run->query.arena, run->columns, column, err));
    }
    return OK;
}

Status run_list_cell(Run *run, const char *text, size_t length, Error *err) {
    Arena *arena = run->query.arena;
    const char *copy = arena_string(arena, text, length);
    TRY(ARENA_CHECK(arena, copy, err));
    return LIST_PUSH(arena, run->cells, copy, err);
}

static Status next_listed(Run *run, const Batch **out, Error *err) {
    Arena *arena = run->query.arena;
    int width = run->columns.count;
    int rows = width ? MIN((run->cells.count - run->next_cell) / width, (int)BATCH_ROWS) : 0;
    *out = NULL;
    if (!rows) return OK;
    Batch *batch;
    Vector *vectors;
    TRY(ALLOC(arena, batch, 1, err));
    TRY(ALLOC(arena, vectors, width, err));
    for (int column = 0; column < width; column++) {
        Text *texts;
        TRY(ALLOC(arena, texts, rows, err));
        for (int row = 0; row < rows; row++) {
            const char *cell = run->cells.items[run->next_cell + row * width + column];
            texts[row] = text_view(cell, strlen(cell));
        }
        vectors[column].data = texts;
    }
    run->next_cell += rows * width;
    *batch = (Batch){vectors, (uint32_t)rows};
    *out = batch;
    return OK;
}

Status run_next(Run *run, const Batch **out, Error *err) {
    TRY(query_check_running(&run->query, err));
    if (run->listed || !run->columns.count) return next_listed(run, out, err);
    return execution_next(run->execution, out, err);
}

Status run_write(Run *run, Sink *sink, Error *err) {
    if (!run->listed) return execution_write(run->execution, sink, &run->row_count, err);
    run->row_count = 0;
    for (;;) {
        const Batch *batch;
        TRY(next_listed(run, &batch, err));
        if (!batch) break;
        TRY(sink->ops->write(sink, 0, 0, batch, err));
        run->row_count += batch->count;
    }
    if (sink->ops->end_morsel) TRY(sink->ops->end_morsel(sink, 0, 0, err));
    return sink->ops->finish ? sink->ops->finish(sink, err) : OK;
}
