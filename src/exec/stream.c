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

Status stream_of_source(Query *query, Arena *arena, Source *source, const ColumnId *ids,
                        Stream *out, Error *err) {
    ScanSpec scan = {.source = source};
    for (int i = 0; i < source->column_count; i++)
        TRY(scan_spec_add_column(arena, &scan, ids[i], (ScanColumn){.index = i}, err));
    scan.output_count = source->column_count;
    *out = (Stream){.query = query, .arena = arena, .schema = scan.schema};
    return stream_add_scan(out, &scan, err);
}
