#include "catalog/system_view.h"

#include "column/column_table.h"

struct SystemRows {
    Schema schema;
    Sink *sink;
    Arena *text; /* of the rows not yet written */
    VectorSpace *spaces;
    Vector *vectors;
    uint32_t count;
};

static Status flush(SystemRows *rows, Error *err) {
    if (!rows->count) return OK;
    TRY(rows->sink->ops->write(rows->sink, 0, 0, &(Batch){rows->vectors, rows->count}, err));
    rows->count = 0;
    arena_reset(rows->text);
    return OK;
}

Status system_rows_add(SystemRows *rows, const Value *values, Error *err) {
    for (int i = 0; i < rows->schema.count; i++) {
        const VectorSpace *space = &rows->spaces[i];
        Value value = values[i].is_null ? value_null(values[i].type) : values[i];
        assert(value.is_null ||
               type_storage(value.type) == type_storage(rows->schema.items[i].type));
        TRY(value_keep(rows->text, &value, err));
        space->nulls[rows->count] = value.is_null;
        memcpy((char *)space->data + rows->count * space->width, &value.as, space->width);
    }
    return ++rows->count == BATCH_ROWS ? flush(rows, err) : OK;
}

Status system_view_open(const SystemView *view, void *context, Query *query, Source **out,
                        Error *err) {
    Arena *arena = query->arena;
    SystemRows rows = {0};
    for (int i = 0; i < view->column_count; i++) {
        Column column = {.id = i, .name = view->columns[i].name, .type = view->columns[i].type};
        TRY(LIST_PUSH(arena, rows.schema, column, err));
    }
    TRY(arena_create_child(arena, &rows.text, err));
    TRY(vector_spaces_create(arena, &rows.schema, &rows.spaces, err));
    TRY(ALLOC(arena, rows.vectors, view->column_count, err));
    for (int i = 0; i < view->column_count; i++)
        rows.vectors[i] = (Vector){.data = rows.spaces[i].data, .nulls = rows.spaces[i].nulls};
    ColumnTable *table;
    TRY(column_table_create(query, arena, view->name, &rows.schema, ALL_ROWS, &table, err));
    rows.sink = column_table_sink(table);
    TRY(view->fill(context, query, &rows, err));
    TRY(flush(&rows, err));
    TRY(rows.sink->ops->end_morsel(rows.sink, 0, 0, err));
    TRY(rows.sink->ops->finish(rows.sink, err));
    *out = column_table_source(table);
    return OK;
}
