#include "exec/join/kept_rows.h"

#include "exec/join/pairs.h"
#include "kernel/unaligned.h"

enum { MORSEL_ROWS = 64 * BATCH_ROWS };

/* A morsel: rows that lie side by side. */
typedef struct {
    char *first;
    size_t count;
    uint32_t stride;
    bool has_gaps; /* they are slots, and empty where the word is 0 */
} Stretch;

typedef struct {
    Source source;
    Scan scan;
    Query *query;
    const JoinTable *table;
    Schema schema;
    LIST(Stretch) stretches;
} KeptRows;

typedef struct {
    Reader reader;
    const KeptRows *kept;
    VectorSpace *spaces;
    Stretch rest;
    char **rows;
    uint8_t *states;
} KeptReader;

static Status reader_seek(Reader *base, size_t morsel, Error *err) {
    (void)err;
    KeptReader *reader = (KeptReader *)base;
    reader->rest = reader->kept->stretches.items[morsel];
    return OK;
}

static Status reader_advance(Reader *base, uint32_t *row_count, Error *err) {
    (void)err;
    KeptReader *reader = (KeptReader *)base;
    const JoinTable *table = reader->kept->table;
    Keep keep = table->spec->keeps[BUILD];
    uint32_t count = 0, limit = reader->kept->query->batch_rows, flag_offset = table->flag_offset;
    bool wanted = keep == KEEP_MATCHED, takes_all = keep == KEEP_MARKED;
    Stretch rest = reader->rest;
    char **rows = reader->rows;
    for (; rest.count && count < limit; rest.count--, rest.first += rest.stride) {
        bool is_row = !rest.has_gaps || load_word(rest.first) != 0;
        rows[count] = rest.first;
        count += is_row & (takes_all | (rest.first[flag_offset] == wanted));
    }
    reader->rest = rest;
    *row_count = count;
    return OK;
}

static Status reader_read(Reader *base, int column, const uint32_t *rows, uint32_t count,
                          Vector *out, Error *err) {
    (void)err;
    assert(rows == NULL); /* no filter is placed on these rows */
    KeptReader *reader = (KeptReader *)base;
    const JoinTable *table = reader->kept->table;
    const Column *wanted = &reader->kept->schema.items[column];
    const VectorSpace *space = &reader->spaces[column];
    int stored = schema_find(&table->schema, wanted->id);
    if (stored >= 0) {
        *out = join_table_load(table, stored, reader->rows, count, space);
    } else if (wanted->id == table->spec->mark) {
        for (uint32_t i = 0; i < count; i++) {
            const char *flags = reader->rows[i] + table->flag_offset;
            reader->states[i] = flags[0] ? MATCHED : flags[1] ? MATCHED_UNKNOWN : UNMATCHED;
        }
        *out = mark_vector(reader->states, count, space);
    } else {
        Value null = value_null(wanted->type);
        *out = vector_repeat(&null, count, space);
    }
    return OK;
}

static Status open_reader(Scan *scan, Arena *arena, Reader **out, Error *err) {
    static const ReaderOps ops = {
        .seek = reader_seek, .advance = reader_advance, .read = reader_read};
    KeptReader *reader;
    TRY(ALLOC(arena, reader, 1, err));
    reader->reader.ops = &ops;
    reader->kept = (KeptRows *)((char *)scan - offsetof(KeptRows, scan));
    TRY(vector_spaces_create(arena, &reader->kept->schema, &reader->spaces, err));
    TRY(ALLOC_BATCH(arena, reader->rows, err));
    *out = &reader->reader;
    return ALLOC_BATCH(arena, reader->states, err);
}

static Status add_rows(Arena *arena, KeptRows *kept, Stretch all, Error *err) {
    for (size_t done = 0; done < all.count; done += MORSEL_ROWS) {
        Stretch part = {all.first + done * all.stride, MIN(all.count - done, MORSEL_ROWS),
                        all.stride, all.has_gaps};
        TRY(LIST_PUSH(arena, kept->stretches, part, err));
    }
    return OK;
}

static Status add_indexed_rows(Arena *arena, KeptRows *kept, const JoinIndex *index, Error *err) {
    if (index->dense || index->has_runs)
        return add_rows(arena, kept, (Stretch){index->rows, index->row_count, index->stride, false},
                        err);
    const BucketTable *table = &index->table;
    size_t slot_count = (size_t)table->bucket_count * CACHE_LINE_BYTES / table->slot_bytes;
    TRY(add_rows(arena, kept, (Stretch){bucket_table_zero_slot(table), table->has_zero, 0, false},
                 err));
    return add_rows(arena, kept, (Stretch){table->buckets, slot_count, table->slot_bytes, true},
                    err);
}

static Status open_scan(Source *source, Query *query, Arena *arena, const ScanRequest *request,
                        Scan **out, Error *err) {
    (void)query;
    (void)request;
    static const ScanOps ops = {.open_reader = open_reader};
    KeptRows *kept = (KeptRows *)source;
    const JoinTable *table = kept->table;
    const KeyedRows *rows = &table->rows;
    if (table->spec->branches.count == 1 && !table->branches[0].indirect)
        TRY(add_indexed_rows(arena, kept, &table->branches[0].index, err));
    for (uint32_t partition = 0; partition <= rows->partitioner.count; partition++)
        for (int i = 0; i < rows->buffer_count; i++) {
            const RowPage *page =
                rows->buffers[i] ? row_buffer_pages(rows->buffers[i], partition) : NULL;
            for (; page; page = page->next)
                TRY(add_rows(arena, kept,
                             (Stretch){page->rows, page->row_count, rows->row_bytes, false}, err));
        }
    kept->scan = (Scan){&ops, (size_t)kept->stretches.count};
    *out = &kept->scan;
    return OK;
}

Status stream_add_kept_rows(Stream *stream, const JoinTable *table, Error *err) {
    static const SourceOps ops = {.open_scan = open_scan};
    KeptRows *kept;
    TRY(ALLOC(stream->arena, kept, 1, err));
    *kept = (KeptRows){
        .source.ops = &ops, .query = stream->query, .table = table, .schema = stream->schema};
    ScanSpec scan = {.source = &kept->source,
                     .schema = stream->schema,
                     .output_count = stream->schema.count,
                     .profile = table->spec->profile};
    return stream_add_scan(stream, &scan, err);
}
