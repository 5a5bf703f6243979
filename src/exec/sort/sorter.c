#include "exec/sort/sorter.h"

#include "base/buffer.h"
#include "exec/breaker_source.h"
#include "exec/rows/row_buffer.h"
#include "exec/sort/entry_sort.h"
#include "kernel/order_kernels.h"
#include "kernel/vector_kernels.h"

#include <stdlib.h>

enum { PRUNE_FACTOR = 4, PRUNE_MIN_ROWS = BATCH_ROWS, SEGMENTS_PER_TASK = 16 };
#define MAX_SORTED_ROWS (UINT32_MAX - 2 * RUN_TASK_ROWS)

/* Rows that lie side by side and came one after another. */
typedef struct {
    size_t morsel;
    size_t first; /* among the worker's rows at first; at the end, among all */
    char *rows;
    uint32_t count;
} Segment;

typedef struct {
    Arena *arena, *rows_arena;
    RowBuffer *rows;
    size_t row_count;
    Buffer *segments;
    KeyRange *ranges;
    /* The last row that is needed so far, by column; NULL until the first pruning. */
    Vector *bound;
    uint64_t bound_word;

    Vector *columns;
    VectorSpace *spaces;
    char **addresses;
    uint64_t *words;
    uint8_t *flags;
    uint32_t *survivors;
} SortWorker;

struct Sorter {
    Query *query;
    Arena *arena;
    SortedRows sorted;
    OrderKeys keys;
    uint64_t limit;
    /* Pruning shuffles a worker's morsels, so the morsel is then one more column and key. */
    bool prunes;
    int input_count; /* the columns that come from the input */
    int *positions;
    SortWorker **workers;
};

static Status add_key(Sorter *sorter, const SortKey *key, Error *err) {
    int column = sorter->sorted.schema.count - 1;
    Storage storage = type_storage(sorter->sorted.schema.items[column].type);
    OrderKey added = {column, storage, key->descending, key->nulls_first};
    return LIST_PUSH(sorter->arena, sorter->keys, added, err);
}

Status sorter_create(Query *query, Arena *arena, const SorterOptions *options, Sorter **out,
                     Error *err) {
    Sorter *sorter;
    TRY(ALLOC(arena, sorter, 1, err));
    *sorter = (Sorter){.query = query, .arena = arena, .limit = options->limit};
    sorter->sorted.isa = query->isa;
    Schema *schema = &sorter->sorted.schema;
    for (int i = 0; i < options->keys.count; i++) {
        const SortKey *key = &options->keys.items[i];
        if (schema_find(schema, key->column) >= 0) continue;
        TRY(schema_include(arena, schema, options->input, key->column, err));
        TRY(add_key(sorter, key, err));
    }
    for (int i = 0; i < options->carried.count; i++)
        if (schema_find(options->input, options->carried.items[i]) >= 0)
            TRY(schema_include(arena, schema, options->input, options->carried.items[i], err));
    sorter->input_count = schema->count;
    TRY(schema_positions(arena, schema, options->input, &sorter->positions, err));

    sorter->prunes = sorter->keys.count && options->limit && options->limit < MAX_SORTED_ROWS;
    if (sorter->prunes) {
        Column morsel = {NO_COLUMN, "morsel", type_of(TYPE_BIGINT), {.never_null = true}};
        TRY(LIST_PUSH(arena, *schema, morsel, err));
        TRY(add_key(sorter, &(SortKey){0}, err));
    }
    /* Rows are told apart by address, so even one without columns needs a byte. */
    TRY(row_layout_create(arena, schema, schema->count == 0, &sorter->sorted.layout, err));
    TRY(ALLOC(arena, sorter->workers, query->worker_count, err));
    *out = sorter;
    return OK;
}

const SortedRows *sorter_rows(const Sorter *sorter) { return &sorter->sorted; }

static Status start_rows(const Sorter *sorter, SortWorker *worker, Error *err) {
    worker->row_count = worker->segments->length = 0;
    TRY(arena_create_child(worker->arena, &worker->rows_arena, err));
    return row_buffer_create(worker->rows_arena, sorter->query->isa, &sorter->sorted.layout, 1,
                             &worker->rows, err);
}

static Status create_worker(const Sorter *sorter, SortWorker **out, Error *err) {
    Arena *arena;
    TRY(arena_create_child(sorter->arena, &arena, err));
    SortWorker *worker;
    TRY(ALLOC(arena, worker, 1, err));
    worker->arena = arena;
    TRY(buffer_create(arena, &worker->segments, err));
    TRY(ALLOC(arena, worker->ranges, sorter->keys.count, err));
    for (int i = 0; i < sorter->keys.count; i++) worker->ranges[i] = EMPTY_KEY_RANGE;
    TRY(ALLOC(arena, worker->columns, sorter->sorted.schema.count, err));
    TRY(ALLOC(arena, worker->spaces, sorter->sorted.schema.count, err));
    TRY(ALLOC_BATCH(arena, worker->addresses, err));
    TRY(start_rows(sorter, worker, err));
    *out = worker;
    return OK;
}

static Status ensure_space(const Sorter *sorter, SortWorker *worker, int column, Error *err) {
    if (worker->spaces[column].data) return OK;
    return vector_space_create(worker->arena, sorter->sorted.schema.items[column].type,
                               &worker->spaces[column], err);
}

/* Appends the worker's `columns`. */
static Status append_rows(const Sorter *sorter, SortWorker *worker, size_t morsel, uint32_t count,
                          Error *err) {
    char **rows = worker->addresses;
    size_t width = sorter->sorted.layout.width;
    TRY(row_buffer_append(worker->rows, NULL, worker->columns, count, rows, err));
    for (uint32_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && rows[end] == rows[end - 1] + width;) end++;
        Segment added = {morsel, worker->row_count + first, rows[first], end - first};
        Buffer *segments = worker->segments;
        Segment *last =
            segments->length ? (Segment *)(segments->data + segments->length) - 1 : NULL;
        if (last && last->morsel == morsel && last->count < BATCH_ROWS &&
            last->rows + last->count * width == added.rows)
            last->count += added.count;
        else
            TRY(buffer_append(segments, &added, sizeof added, err));
    }
    worker->row_count += count;
    return OK;
}

typedef struct {
    const Segment *segments;
    size_t segment_count, row_bytes;
    SortEntry *entries;
} Listing;

static Status list_segments(void *argument, int worker_id, size_t task, Error *err) {
    (void)worker_id, (void)err;
    const Listing *listing = argument;
    size_t end = MIN((task + 1) * SEGMENTS_PER_TASK, listing->segment_count);
    for (size_t i = task * SEGMENTS_PER_TASK; i < end; i++) {
        Segment segment = listing->segments[i];
        SortEntry *entries = listing->entries + segment.first;
        for (size_t row = 0; row < segment.count; row++)
            entries[row].row = segment.rows + row * listing->row_bytes;
    }
    return OK;
}

/* Sorts the rows of `segments` into entries that live in `arena`. `job` has the count. */
static Status sort_segments(const Sorter *sorter, Arena *arena, const Buffer *segments,
                            const KeyRange *ranges, EntrySort *job, Error *err) {
    if (job->count > MAX_SORTED_ROWS)
        return FAIL(err, STATE_LIMIT, "cannot sort more than %u rows", MAX_SORTED_ROWS);
    Buffer *entries;
    TRY(buffer_create(arena, &entries, err));
    TRY(buffer_reserve(entries, job->count * sizeof(SortEntry), err));
    job->query = sorter->query;
    job->entries = (SortEntry *)entries->data;
    job->limit = sorter->limit;

    Listing listing = {(const Segment *)segments->data, segments->length / sizeof(Segment),
                       sorter->sorted.layout.width, job->entries};
    size_t task_count = (listing.segment_count + SEGMENTS_PER_TASK - 1) / SEGMENTS_PER_TASK;
    if (job->parallel && job->count > RUN_TASK_ROWS)
        TRY(query_parallel(sorter->query, task_count, list_segments, &listing, err));
    else
        for (size_t task = 0; task < task_count; task++) TRY(list_segments(&listing, 0, task, err));

    SortCoder *coder;
    TRY(ALLOC(arena, coder, 1, err));
    TRY(sort_coder_create(arena, sorter->query->isa, &sorter->sorted.layout, &sorter->keys, ranges,
                          coder, err));
    job->coder = coder;
    Arena *scratch;
    TRY(arena_create_child(arena, &scratch, err));
    TRY(entries_sort(job, scratch, err));
    arena_destroy(scratch);
    return OK;
}

/* Makes the last row appended the bound. Its values live as long as the rows. */
static Status set_bound(const Sorter *sorter, SortWorker *worker, uint32_t last_row, Error *err) {
    Isa isa = sorter->query->isa;
    if (!worker->bound) {
        TRY(ALLOC(worker->arena, worker->bound, sorter->keys.count, err));
        TRY(ALLOC_BATCH(worker->arena, worker->words, err));
        TRY(ALLOC_BATCH(worker->arena, worker->flags, err));
        TRY(ALLOC_BATCH(worker->arena, worker->survivors, err));
    }
    for (int i = 0; i < sorter->keys.count - 1; i++) {
        Type type = sorter->sorted.schema.items[i].type;
        TRY(vector_keep(worker->rows_arena, vector_slice(worker->columns[i], type, last_row), type,
                        1, &worker->bound[i], err));
    }
    order_key_words(isa, &sorter->keys.items[0], worker->bound[0], 1, &worker->bound_word);
    return OK;
}

static Status prune(const Sorter *sorter, SortWorker *worker, Error *err) {
    Arena *old_arena = worker->rows_arena;
    EntrySort job = {.count = worker->row_count};
    TRY(sort_segments(sorter, old_arena, worker->segments, worker->ranges, &job, err));
    SortedRows kept = sorter->sorted;
    kept.entries = job.entries;
    TRY(start_rows(sorter, worker, err));
    uint32_t count = 0;
    for (uint32_t first = 0; first < sorter->limit; first += count) {
        count = (uint32_t)MIN(sorter->limit - first, BATCH_ROWS);
        for (int i = 0; i < kept.schema.count; i++) {
            TRY(ensure_space(sorter, worker, i, err));
            worker->columns[i] = sorted_rows_load(&kept, i, first, NULL, count, &worker->spaces[i]);
        }
        TRY(append_rows(sorter, worker, 0, count, err));
    }
    TRY(set_bound(sorter, worker, count - 1, err));
    arena_destroy(old_arena);
    return OK;
}

/* A row that equals the bound came later than it, and so sorts after it. */
static bool is_before_bound(const Sorter *sorter, const SortWorker *worker, uint32_t row) {
    for (int i = 0; i < sorter->keys.count - 1; i++) {
        int order = order_key_compare(&sorter->keys.items[i], &worker->columns[i], row,
                                      &worker->bound[i], 0);
        if (order) return order < 0;
    }
    return false;
}

static uint32_t select_before_bound(const Sorter *sorter, SortWorker *worker, uint32_t count) {
    Isa isa = sorter->query->isa;
    order_key_words(isa, &sorter->keys.items[0], worker->columns[0], count, worker->words);
    order_kernels(isa)->flag_at_most(worker->words, count, worker->bound_word, worker->flags);
    uint32_t close = vector_kernels(isa)->select(worker->flags, 1, count, worker->survivors);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < close; i++) {
        uint32_t row = worker->survivors[i];
        if (worker->words[row] < worker->bound_word || is_before_bound(sorter, worker, row))
            worker->survivors[kept++] = row;
    }
    return kept;
}

Status sorter_write(Sorter *sorter, int worker_id, size_t morsel, const Batch *batch,
                    const uint32_t *rows, uint32_t count, Error *err) {
    if (!sorter->workers[worker_id]) TRY(create_worker(sorter, &sorter->workers[worker_id], err));
    SortWorker *worker = sorter->workers[worker_id];
    Isa isa = sorter->query->isa;
    for (int i = 0; i < sorter->input_count; i++)
        worker->columns[i] = batch->columns[sorter->positions[i]];
    if (worker->bound && !rows) {
        count = select_before_bound(sorter, worker, count);
        rows = worker->survivors;
    }
    if (count == 0) return OK;
    for (int i = 0; count < batch->count && i < sorter->input_count; i++) {
        TRY(ensure_space(sorter, worker, i, err));
        worker->columns[i] =
            vector_gather(isa, worker->columns[i], rows, count, &worker->spaces[i]);
    }
    if (sorter->prunes) {
        int last = sorter->input_count;
        Value number = value_from_integer(type_of(TYPE_BIGINT), morsel);
        TRY(ensure_space(sorter, worker, last, err));
        worker->columns[last] = vector_repeat(&number, count, &worker->spaces[last]);
    }
    for (int i = 0; i < sorter->keys.count; i++) {
        const OrderKey *key = &sorter->keys.items[i];
        key_range_widen(isa, key->storage, worker->columns[key->column], count, &worker->ranges[i]);
    }
    TRY(append_rows(sorter, worker, morsel, count, err));
    if (!sorter->prunes || worker->row_count < PRUNE_FACTOR * sorter->limit + PRUNE_MIN_ROWS)
        return OK;
    return prune(sorter, worker, err);
}

static int compare_segments(const void *a, const void *b) {
    const Segment *x = a, *y = b;
    if (x->morsel != y->morsel) return x->morsel < y->morsel ? -1 : 1;
    return (x->first > y->first) - (x->first < y->first);
}

Status sorter_finish(Sorter *sorter, size_t *memory_bytes, Error *err) {
    Buffer *all;
    KeyRange *ranges;
    TRY(buffer_create(sorter->arena, &all, err));
    TRY(ALLOC(sorter->arena, ranges, sorter->keys.count, err));
    for (int i = 0; i < sorter->keys.count; i++) ranges[i] = EMPTY_KEY_RANGE;
    for (int id = 0; id < sorter->query->worker_count; id++) {
        const SortWorker *worker = sorter->workers[id];
        if (!worker) continue;
        TRY(buffer_append(all, worker->segments->data, worker->segments->length, err));
        for (int i = 0; i < sorter->keys.count; i++) {
            KeyRange a = ranges[i], b = worker->ranges[i];
            ranges[i] =
                (KeyRange){MIN(a.min, b.min), MAX(a.max, b.max), a.has_nulls || b.has_nulls};
        }
        *memory_bytes += row_buffer_size(worker->rows);
    }
    Segment *segments = (Segment *)all->data;
    size_t segment_count = all->length / sizeof *segments;
    if (segment_count) qsort(segments, segment_count, sizeof *segments, compare_segments);
    EntrySort job = {.parallel = true};
    for (size_t i = 0; i < segment_count; i++) {
        segments[i].first = job.count;
        job.count += segments[i].count;
    }
    TRY(sort_segments(sorter, sorter->arena, all, ranges, &job, err));
    buffer_release(all);
    *memory_bytes += 2 * job.count * sizeof(SortEntry);
    sorter->sorted.coder = *job.coder;
    sorter->sorted.entries = job.entries;
    sorter->sorted.count = (uint32_t)MIN(job.count, sorter->limit);
    return OK;
}
