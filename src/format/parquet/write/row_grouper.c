#include "format/parquet/write/row_grouper.h"

#include <pthread.h>

enum {
    DEFAULT_MIN_ROWS = 64 << 10,
    DEFAULT_MAX_ROWS = 256 << 10,
    DEFAULT_MAX_BYTES = 64 << 20,
    CHOSEN_MAX_BYTES = 512 << 20, /* when the user has chosen the rows */
    LEAST_MAX_BYTES = 64 << 10,
    /* A group may take this fraction of a worker's share of the memory. A worker holds several,
     * in buffers that grow by doubling, and one encoded. */
    GROUPS_PER_SHARE = 16,
};

/* Consecutive morsels that have ended, and those of their rows that are in no group yet. If a group
 * was `cut` from them, `head` comes before it and `tail` after; else all are in `head`. Either is
 * NULL when it has no rows. */
typedef struct {
    size_t first_morsel, last_morsel;
    bool cut;
    PendingRows *head, *tail;
} Stretch;

typedef struct {
    _Alignas(CACHE_LINE_BYTES) PendingRows *rows; /* NULL when it has none */
    uint64_t morsel_rows;
    bool cut;
} Gatherer;

struct RowGrouper {
    Arena *arena;
    const Schema *schema;
    GroupHandler *handler;
    void *argument;
    size_t min_rows, max_rows, max_bytes;
    Gatherer *workers;

    pthread_mutex_t lock; /* for the rest */
    PendingRows *free_rows;
    /* Only a morsel in progress parts two stretches, so there is about one per worker. */
    LIST(Stretch) parked;
};

static void destroy_lock(void *lock) { pthread_mutex_destroy(lock); }

Status row_grouper_create(const Query *query, Arena *parent, const Schema *schema,
                          uint64_t group_rows, GroupHandler *handler, void *argument,
                          RowGrouper **out, Error *err) {
    Arena *arena;
    TRY(arena_create_child(parent, &arena, err));
    RowGrouper *grouper;
    TRY(ALLOC(arena, grouper, 1, err));
    size_t share = memory_limit(query->memory) / (size_t)query->worker_count / GROUPS_PER_SHARE;
    size_t max_bytes = group_rows ? CHOSEN_MAX_BYTES : DEFAULT_MAX_BYTES;
    *grouper = (RowGrouper){.arena = arena,
                            .schema = schema,
                            .handler = handler,
                            .argument = argument,
                            .min_rows = group_rows ? group_rows / 2 + 1 : DEFAULT_MIN_ROWS,
                            .max_rows = group_rows ? group_rows : DEFAULT_MAX_ROWS,
                            .max_bytes = MIN(MAX(share, LEAST_MAX_BYTES), max_bytes),
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    *out = grouper;
    TRY(ALLOC(arena, grouper->workers, (size_t)query->worker_count, err));
    return arena_defer(arena, destroy_lock, &grouper->lock, err);
}

static Status take_rows(RowGrouper *grouper, PendingRows **out, Error *err) {
    pthread_mutex_lock(&grouper->lock);
    *out = grouper->free_rows;
    if (*out) grouper->free_rows = (*out)->next_free;
    pthread_mutex_unlock(&grouper->lock);
    return *out ? OK : pending_rows_create(grouper->arena, grouper->schema, out, err);
}

static void give_rows(RowGrouper *grouper, PendingRows **rows) {
    pending_rows_clear(*rows);
    pthread_mutex_lock(&grouper->lock);
    (*rows)->next_free = grouper->free_rows;
    grouper->free_rows = *rows;
    pthread_mutex_unlock(&grouper->lock);
    *rows = NULL;
}

/* Makes a group of the rows, if there are any. */
static Status hand_over(RowGrouper *grouper, int worker_id, PendingRows **rows, Error *err) {
    if (!*rows) return OK;
    TRY(grouper->handler(grouper->argument, worker_id, *rows, err));
    give_rows(grouper, rows);
    return OK;
}

static bool makes_a_group(const RowGrouper *grouper, const PendingRows *rows) {
    return rows && (rows->row_count >= grouper->min_rows || rows->bytes >= grouper->max_bytes / 2);
}

Status row_grouper_write(RowGrouper *grouper, int worker_id, size_t morsel, const Batch *batch,
                         Error *err) {
    Gatherer *worker = &grouper->workers[worker_id];
    for (size_t first = 0, step; first < batch->count; first += step) {
        if (!worker->rows) {
            TRY(take_rows(grouper, &worker->rows, err));
            worker->rows->place = (RowPlace){morsel, worker->morsel_rows};
        }
        PendingRows *rows = worker->rows;
        step = MIN(batch->count - first, grouper->max_rows - rows->row_count);
        TRY(pending_rows_append(rows, batch->columns, first, step, err));
        worker->morsel_rows += step;
        if (rows->row_count < grouper->max_rows && rows->bytes < grouper->max_bytes) continue;
        TRY(hand_over(grouper, worker_id, &worker->rows, err));
        worker->cut = true;
    }
    return OK;
}

/* Makes one stretch of two neighbours. */
static Status join_stretches(RowGrouper *grouper, int worker_id, Stretch left, Stretch right,
                             Stretch *out, Error *err) {
    PendingRows *middle = left.cut ? left.tail : left.head;
    if (!middle) {
        middle = right.head;
    } else if (right.head) {
        TRY(pending_rows_append_all(middle, right.head, err));
        give_rows(grouper, &right.head);
    }
    /* Between two groups, rows have no more neighbours to wait for. */
    bool complete = makes_a_group(grouper, middle) || (left.cut && right.cut);
    if (complete) TRY(hand_over(grouper, worker_id, &middle, err));
    *out = (Stretch){.first_morsel = left.first_morsel,
                     .last_morsel = right.last_morsel,
                     .cut = left.cut || right.cut || complete,
                     .head = left.cut ? left.head : middle,
                     .tail = right.cut  ? right.tail
                             : left.cut ? middle
                                        : NULL};
    return OK;
}

/* Takes a neighbour of `stretch` from those parked, or else parks it. */
static Status trade_stretch(RowGrouper *grouper, const Stretch *stretch, Stretch *neighbour,
                            bool *found, Error *err) {
    pthread_mutex_lock(&grouper->lock);
    *found = false;
    for (int i = 0; i < grouper->parked.count && !*found; i++) {
        *neighbour = grouper->parked.items[i];
        *found = neighbour->last_morsel + 1 == stretch->first_morsel ||
                 stretch->last_morsel + 1 == neighbour->first_morsel;
        if (*found) grouper->parked.items[i] = grouper->parked.items[--grouper->parked.count];
    }
    Status status = *found ? OK : LIST_PUSH(grouper->arena, grouper->parked, *stretch, err);
    pthread_mutex_unlock(&grouper->lock);
    return status;
}

Status row_grouper_end_morsel(RowGrouper *grouper, int worker_id, size_t morsel, Error *err) {
    Gatherer *worker = &grouper->workers[worker_id];
    if (makes_a_group(grouper, worker->rows)) {
        TRY(hand_over(grouper, worker_id, &worker->rows, err));
        worker->cut = true;
    }
    Stretch stretch = {.first_morsel = morsel, .last_morsel = morsel, .cut = worker->cut};
    *(worker->cut ? &stretch.tail : &stretch.head) = worker->rows;
    *worker = (Gatherer){0};
    for (;;) {
        Stretch neighbour;
        bool found;
        TRY(trade_stretch(grouper, &stretch, &neighbour, &found, err));
        if (!found) return OK;
        bool before = neighbour.first_morsel < stretch.first_morsel;
        TRY(join_stretches(grouper, worker_id, before ? neighbour : stretch,
                           before ? stretch : neighbour, &stretch, err));
    }
}

Status row_grouper_finish(RowGrouper *grouper, Error *err) {
    for (int i = 0; i < grouper->parked.count; i++) {
        TRY(hand_over(grouper, 0, &grouper->parked.items[i].head, err));
        TRY(hand_over(grouper, 0, &grouper->parked.items[i].tail, err));
    }
    return OK;
}
