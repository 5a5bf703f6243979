/* values.c: VALUES, and the one row of a query without FROM. */
#include "column/column_table.h"
#include "exec/opener.h"
#include "expr/evaluator.h"

static Status evaluate_cell(Query *query, Arena *arena, const Expr *cell, Value *out, Error *err) {
    if (cell->kind != EXPR_CONSTANT) return evaluate_constant(query, arena, cell, out, err);
    *out = cell->constant;
    return OK;
}

static Status evaluate_column(Query *query, Arena *arena, const ValuesPlan *values, int column,
                              int first_row, uint32_t count, Vector *out, Error *err) {
    size_t stride = (size_t)values->columns.count;
    const Expr *const *cell = values->cells + (size_t)first_row * stride + (size_t)column;
    size_t width = type_width((*cell)->type);
    char *data = arena_alloc(arena, count, width);
    uint8_t *nulls;
    TRY(ARENA_CHECK(arena, data, err));
    TRY(ALLOC(arena, nulls, count, err));
    for (size_t row = 0; row < count; row++) {
        Value value;
        TRY(evaluate_cell(query, arena, cell[row * stride], &value, err));
        nulls[row] = value.is_null;
        if (!value.is_null) memcpy(data + row * width, &value.as, width);
    }
    *out = (Vector){data, nulls, NULL};
    return OK;
}

static Status write_rows(Query *query, Arena *scratch, const PlanNode *node, Sink *sink,
                         Error *err) {
    const ValuesPlan *values = &node->values;
    for (int first = 0; first < values->row_count; first += BATCH_ROWS) {
        uint32_t count = (uint32_t)MIN(values->row_count - first, BATCH_ROWS);
        Vector *vectors;
        TRY(ALLOC(scratch, vectors, (size_t)node->output.count, err));
        for (int i = 0; i < node->output.count; i++) {
            int column = column_ids_find(&values->columns, node->output.items[i]);
            TRY(evaluate_column(query, scratch, values, column, first, count, &vectors[i], err));
        }
        TRY(sink->ops->write(sink, 0, 0, &(Batch){vectors, count}, err));
        arena_reset(scratch);
    }
    TRY(sink->ops->end_morsel(sink, 0, 0, err));
    return sink->ops->finish(sink, err);
}

Status open_values(Opener *opener, Arena *arena, const PlanNode *node, Stream *out, Error *err) {
    ColumnTable *table;
    Arena *scratch;
    TRY(open_empty(opener, arena, &node->output, out, err));
    TRY(column_table_create(opener->query, arena, "values", &out->schema, ALL_ROWS, &table, err));
    TRY(arena_create_child(arena, &scratch, err));
    TRY(write_rows(opener->query, scratch, node, column_table_sink(table), err));
    arena_destroy(scratch);
    return open_source(opener, arena, node, column_table_source(table), &node->output, NULL,
                       (PlacedFilters){0}, out, err);
}
