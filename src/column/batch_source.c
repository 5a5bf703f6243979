#include "column/batch_source.h"

typedef struct {
    Source base;
    Batch batch;
} BatchSource;

/* With its one morsel, a scan has one reader. */
typedef struct {
    Scan base;
    const BatchSource *source;
    const ScanRequest *request;
    Isa isa;
} BatchScan;

typedef struct {
    Reader base;
    const BatchScan *scan;
    Arena *arena;
    bool given;
} BatchReader;

static Status seek(Reader *reader, size_t morsel, Error *err) {
    (void)morsel, (void)err;
    ((BatchReader *)reader)->given = false;
    return OK;
}

static Status advance(Reader *base, uint32_t *row_count, Error *err) {
    (void)err;
    BatchReader *reader = (BatchReader *)base;
    *row_count = reader->given ? 0 : reader->scan->source->batch.count;
    reader->given = true;
    return OK;
}

static Status read_column(Reader *base, int column, const uint32_t *rows, uint32_t count,
                          Vector *out, Error *err) {
    const BatchReader *reader = (const BatchReader *)base;
    const BatchSource *source = reader->scan->source;
    int index = reader->scan->request->columns[column].index;
    VectorSpace space;
    *out = source->batch.columns[index];
    if (!rows) return OK;
    TRY(vector_space_create(reader->arena, source->base.columns[index].type, &space, err));
    *out = vector_gather(reader->scan->isa, *out, rows, count, &space);
    return OK;
}

static Status open_reader(Scan *scan, Arena *arena, Reader **out, Error *err) {
    static const ReaderOps ops = {.seek = seek, .advance = advance, .read = read_column};
    BatchReader *reader;
    TRY(ALLOC(arena, reader, 1, err));
    *reader = (BatchReader){{&ops}, (const BatchScan *)scan, arena, false};
    *out = &reader->base;
    return OK;
}

static Status open_scan(Source *source, Query *query, Arena *arena, const ScanRequest *request,
                        Scan **out, Error *err) {
    static const ScanOps ops = {.open_reader = open_reader};
    BatchScan *scan;
    TRY(ALLOC(arena, scan, 1, err));
    *scan = (BatchScan){{&ops, 1}, (const BatchSource *)source, request, query->isa};
    *out = &scan->base;
    return OK;
}

Status batch_source_create(Arena *arena, const Schema *schema, Batch batch, Source **out,
                           Error *err) {
    static const SourceOps ops = {.open_scan = open_scan};
    BatchSource *source;
    SourceColumn *columns;
    TRY(ALLOC(arena, source, 1, err));
    TRY(ALLOC(arena, columns, schema->count, err));
    for (int i = 0; i < schema->count; i++) {
        const Column *column = &schema->items[i];
        columns[i] =
            (SourceColumn){.name = column->name, .type = column->type, .facts = column->facts};
    }
    *source = (BatchSource){
        {&ops, "rows", columns, schema->count, .row_count = batch.count, .row_count_exact = true},
        batch};
    *out = &source->base;
    return OK;
}
