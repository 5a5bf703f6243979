#include "api/kept_rows.h"

#include "column/batch_source.h"
#include "column/column_table.h"
#include "column/source_walk.h"

struct KeptRows {
    Query *query;
    Arena *arena;
    Schema schema;
    Batch only;
    bool only_given;
    ColumnTable *table;
    SourceWalk *walk;
};

Status kept_rows_create(Query *query, const Schema *schema, KeptRows **out, Error *err) {
    TRY(ALLOC(query->arena, *out, 1, err));
    **out = (KeptRows){.query = query, .arena = query->arena, .schema = *schema};
    return OK;
}

static Status keep_only(KeptRows *rows, const Batch *batch, Error *err) {
    Vector *vectors;
    TRY(ALLOC(rows->arena, vectors, rows->schema.count, err));
    for (int i = 0; i < rows->schema.count; i++)
        TRY(vector_keep(rows->arena, batch->columns[i], rows->schema.items[i].type, batch->count,
                        &vectors[i], err));
    rows->only = (Batch){vectors, batch->count};
    return OK;
}

static Status write_to_table(KeptRows *rows, const Batch *batch, Error *err) {
    Sink *sink = column_table_sink(rows->table);
    return sink->ops->write(sink, 0, 0, batch, err);
}

Status kept_rows_add(KeptRows *rows, const Batch *batch, Error *err) {
    if (!rows->only.count) return keep_only(rows, batch, err);
    if (!rows->table) {
        TRY(column_table_create(rows->query, rows->arena, "rows", &rows->schema, ALL_ROWS,
                                &rows->table, err));
        TRY(write_to_table(rows, &rows->only, err));
    }
    return write_to_table(rows, batch, err);
}

Status kept_rows_source(KeptRows *rows, Source **out, Error *err) {
    if (!rows->table) return batch_source_create(rows->arena, &rows->schema, rows->only, out, err);
    Sink *sink = column_table_sink(rows->table);
    TRY(sink->ops->end_morsel(sink, 0, 0, err));
    TRY(sink->ops->finish(sink, err));
    *out = column_table_source(rows->table);
    return OK;
}

Status kept_rows_next(KeptRows *rows, const Batch **out, Error *err) {
    if (!rows->table) {
        *out = rows->only.count && !rows->only_given ? &rows->only : NULL;
        rows->only_given = true;
        return OK;
    }
    if (!rows->walk) {
        Source *source;
        TRY(kept_rows_source(rows, &source, err));
        TRY(source_walk_open(rows->query, rows->arena, source, &rows->walk, err));
    }
    return source_walk_next(rows->walk, out, err);
}
