#include "column/source_walk.h"

struct SourceWalk {
    Query *query;
    ScanRequest request;
    Scan *scan;
    Reader *reader;
    size_t next_morsel;
    Vector *vectors;
    Batch batch; /* has no rows between morsels */
};

Status source_walk_open(Query *query, Arena *arena, Source *source, SourceWalk **out, Error *err) {
    int count = source->column_count;
    SourceWalk *walk;
    ScanColumn *columns;
    TRY(ALLOC(arena, walk, 1, err));
    TRY(ALLOC(arena, columns, count, err));
    for (int i = 0; i < count; i++) columns[i].index = i;
    *walk = (SourceWalk){.query = query, .request = {.columns = columns, .column_count = count}};
    TRY(ALLOC(arena, walk->vectors, count, err));
    walk->batch.columns = walk->vectors;
    TRY(source->ops->open_scan(source, query, arena, &walk->request, &walk->scan, err));
    *out = walk;
    return walk->scan->ops->open_reader(walk->scan, arena, &walk->reader, err);
}

Status source_walk_next(SourceWalk *walk, const Batch **out, Error *err) {
    Reader *reader = walk->reader;
    *out = NULL;
    do {
        TRY(query_check_running(walk->query, err));
        if (!walk->batch.count) {
            if (walk->next_morsel == walk->scan->morsel_count) return OK;
            TRY(reader->ops->seek(reader, walk->next_morsel++, err));
        }
        TRY(reader->ops->advance(reader, &walk->batch.count, err));
    } while (!walk->batch.count);
    for (int i = 0; i < walk->request.column_count; i++)
        TRY(reader->ops->read(reader, i, NULL, walk->batch.count, &walk->vectors[i], err));
    *out = &walk->batch;
    return OK;
}
