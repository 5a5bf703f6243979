#include "exec/breaker_source.h"

typedef struct {
    Scan base;
    BreakerSource *source;
    const ScanRequest *request;
} BreakerScan;

static Status open_reader(Scan *base, Arena *arena, Reader **out, Error *err) {
    BreakerScan *scan = (BreakerScan *)base;
    BreakerSource *source = scan->source;
    const ScanRequest *request = scan->request;
    BreakerReader *reader = arena_alloc(arena, 1, source->reader_bytes);
    TRY(ARENA_CHECK(arena, reader, err));
    *reader = (BreakerReader){{source->reader_ops}, source, arena, request, NULL};
    TRY(ALLOC(arena, reader->spaces, request->column_count, err));
    for (int i = 0; i < request->column_count; i++) {
        Type type = source->base.columns[request->columns[i].index].type;
        TRY(vector_space_create(arena, type, &reader->spaces[i], err));
    }
    *out = &reader->base;
    return OK;
}

static Status open_scan(Source *base, Query *query, Arena *arena, const ScanRequest *request,
                        Scan **out, Error *err) {
    static const ScanOps ops = {.open_reader = open_reader};
    (void)query;
    BreakerSource *source = (BreakerSource *)base;
    BreakerScan *scan;
    TRY(ALLOC(arena, scan, 1, err));
    *scan = (BreakerScan){{&ops, source->morsel_count}, source, request};
    *out = &scan->base;
    return OK;
}

Status breaker_source_init(BreakerSource *source, const BreakerSpec *spec, const char *name,
                           const ReaderOps *reader_ops, size_t reader_bytes, Error *err) {
    static const SourceOps ops = {.open_scan = open_scan};
    const ColumnIds *output = &spec->node->output;
    *source = (BreakerSource){.base = {.ops = &ops, .name = name, .column_count = output->count},
                              .reader_ops = reader_ops,
                              .reader_bytes = reader_bytes};
    TRY(ALLOC(spec->arena, source->base.columns, output->count, err));
    for (int i = 0; i < output->count; i++) {
        int position = schema_find(spec->input, output->items[i]);
        const Column *column = position >= 0 ? &spec->input->items[position]
                                             : &spec->plan->columns.items[output->items[i]];
        source->base.columns[i] = (SourceColumn){.name = column->name, .type = column->type};
        if (position >= 0) source->base.columns[i].facts = column->facts;
    }
    return OK;
}

Status schema_include(Arena *arena, Schema *schema, const Schema *input, ColumnId id, Error *err) {
    if (schema_find(schema, id) >= 0) return OK;
    int position = schema_find(input, id);
    assert(position >= 0);
    return LIST_PUSH(arena, *schema, input->items[position], err);
}

Status schema_positions(Arena *arena, const Schema *wanted, const Schema *input, int **out,
                        Error *err) {
    TRY(ALLOC(arena, *out, wanted->count, err));
    for (int i = 0; i < wanted->count; i++) {
        (*out)[i] = schema_find(input, wanted->items[i].id);
        assert((*out)[i] >= 0);
    }
    return OK;
}
