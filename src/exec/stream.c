#include "exec/stream.h"

Status stream_add_scan(Stream *stream, const ScanSpec *scan, Error *err) {
    Segment segment = {.scan = arena_copy(stream->arena, scan, 1, sizeof *scan)};
    TRY(ARENA_CHECK(stream->arena, segment.scan, err));
    return LIST_PUSH(stream->arena, stream->segments, segment, err);
}

Status stream_add_supplier(Stream *stream, StreamSupplier *supplier, void *context, Error *err) {
    Segment segment = {.supplier = supplier, .context = context};
    return LIST_PUSH(stream->arena, stream->segments, segment, err);
}

Status stream_add_stream(Stream *stream, const Stream *other, Error *err) {
    for (int i = 0; i < other->segments.count; i++)
        TRY(LIST_PUSH(stream->arena, stream->segments, other->segments.items[i], err));
    return OK;
}

Status stream_add_step(Stream *stream, Step *step, Schema schema, Error *err) {
    step->arena = stream->arena;
    TRY(ALLOC(stream->arena, step->states, (size_t)stream->query->worker_count, err));
    for (int i = 0; i < stream->segments.count; i++)
        TRY(LIST_PUSH(stream->arena, stream->segments.items[i].steps, step, err));
    stream->schema = schema;
    return OK;
}

static Status release(void *arena, Arena *part_arena, Stream *out, bool *ended, Error *err) {
    (void)part_arena;
    (void)out;
    (void)err;
    arena_destroy(arena);
    *ended = true;
    return OK;
}

Status stream_add_release(Stream *stream, Arena *arena, Error *err) {
    return stream_add_supplier(stream, release, arena, err);
}

static Status stream_of_columns(Query *query, Arena *arena, Source *source, const ColumnId *ids,
                                int count, Stream *out, Error *err) {
    ScanSpec scan = {.source = source, .output_count = count};
    for (int i = 0; i < count; i++)
        TRY(scan_spec_add_column(arena, &scan, ids[i], (ScanColumn){.index = i}, err));
    *out = (Stream){.query = query, .arena = arena, .schema = scan.schema};
    return stream_add_scan(out, &scan, err);
}

Status stream_of_source(Query *query, Arena *arena, Source *source, const ColumnId *ids,
                        Stream *out, Error *err) {
    return stream_of_columns(query, arena, source, ids, source->column_count, out, err);
}

Status stream_of_part(Query *query, Arena *arena, const SpoolPart *part, ColumnId row_column,
                      Stream *out, Error *err) {
    const Schema *schema = spool_schema(part->spool);
    Source *source;
    ColumnId *ids;
    TRY(spool_part_source(arena, part, &source, err));
    TRY(ALLOC(arena, ids, (size_t)schema->count + 1, err));
    for (int i = 0; i < schema->count; i++) ids[i] = schema->items[i].id;
    ids[schema->count] = row_column;
    return stream_of_columns(query, arena, source, ids, schema->count + (row_column != NO_COLUMN),
                             out, err);
}
