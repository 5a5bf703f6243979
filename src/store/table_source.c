/* A morsel is a range of row ids. A window is the addresses of its records in the mapped file, from
 * which each column is gathered when it is asked for. */
#include "store/table_source.h"

#include "column/numeric.h"
#include "store/record.h"
#include "store/summary.h"

enum { MORSEL_ROWS = 16 * BATCH_ROWS, MORSEL_BYTES = 2 << 20 };

typedef struct {
    Source base;
    const Object *table;
    TreeVersion *trees;
    uint64_t row_id_end, morsel_rows;
} TableSource;

typedef struct {
    Scan base;
    const TableSource *source;
    const ScanRequest *request;
    uint32_t window_rows;
} TableScan;

typedef struct {
    Reader base;
    const TableScan *scan;
    TreeCursor *cursor;
    Entry next;          /* the first row after the window */
    uint64_t morsel_end; /* a row id */
    const char **window, **chosen;
    VectorSpace *spaces; /* by position in the request */
    Arena *text;
} TableReader;

static Status seek(Reader *base, size_t morsel, Error *err) {
    TableReader *reader = (TableReader *)base;
    uint64_t morsel_rows = reader->scan->source->morsel_rows;
    char key[ROW_ID_BYTES];
    key_put_number(key, morsel * morsel_rows);
    reader->morsel_end = (morsel + 1) * morsel_rows;
    return tree_cursor_seek(reader->cursor, key, sizeof key, &reader->next, err);
}

static Status advance(Reader *base, uint32_t *row_count, Error *err) {
    TableReader *reader = (TableReader *)base;
    arena_reset(reader->text);
    uint32_t count = 0;
    size_t bytes = 0;
    while (count < reader->scan->window_rows && bytes < BATCH_BYTES && reader->next.key &&
           key_number(reader->next.key) < reader->morsel_end) {
        reader->window[count++] = reader->next.value;
        bytes += reader->next.value_length;
        TRY(tree_cursor_next(reader->cursor, &reader->next, err));
    }
    *row_count = count;
    return OK;
}

static Status read_column(Reader *base, int column, const uint32_t *rows, uint32_t count,
                          Vector *out, Error *err) {
    TableReader *reader = (TableReader *)base;
    const TableScan *scan = reader->scan;
    for (uint32_t i = 0; rows && i < count; i++) reader->chosen[i] = reader->window[rows[i]];
    const Table *table = &scan->source->table->table;
    int index = scan->request->columns[column].index;
    TRY(record_decode(reader->text, table, index, rows ? reader->chosen : reader->window, count,
                      &reader->spaces[column], out, err));
    if (table->columns.items[index].free_scale) {
        Int128 unit = numeric_power(FREE_SCALE - scan->source->base.columns[index].type.scale);
        Int128 *values = reader->spaces[column].data;
        for (uint32_t i = 0; i < count; i++) values[i] /= unit;
    }
    return OK;
}

static Status open_reader(Scan *base, Arena *arena, Reader **out, Error *err) {
    static const ReaderOps ops = {.seek = seek, .advance = advance, .read = read_column};
    const TableScan *scan = (const TableScan *)base;
    const TableSource *source = scan->source;
    TableReader *reader;
    TRY(ALLOC(arena, reader, 1, err));
    *reader = (TableReader){.base.ops = &ops, .scan = scan};
    TRY(ALLOC(arena, reader->window, scan->window_rows, err));
    TRY(ALLOC(arena, reader->chosen, scan->window_rows, err));
    TRY(ALLOC(arena, reader->spaces, scan->request->column_count, err));
    for (int i = 0; i < scan->request->column_count; i++) {
        Type type = source->base.columns[scan->request->columns[i].index].type;
        TRY(vector_space_create(arena, type, &reader->spaces[i], err));
    }
    TRY(arena_create_child(arena, &reader->text, err));
    *out = &reader->base;
    return tree_cursor_open(arena, source->trees, source->table->tree, &reader->cursor, err);
}

static Status open_scan(Source *base, Query *query, Arena *arena, const ScanRequest *request,
                        Scan **out, Error *err) {
    static const ScanOps ops = {.open_reader = open_reader};
    const TableSource *source = (const TableSource *)base;
    TableScan *scan;
    TRY(ALLOC(arena, scan, 1, err));
    *scan = (TableScan){
        .base = {&ops, (source->row_id_end + source->morsel_rows - 1) / source->morsel_rows},
        .source = source,
        .request = request,
        .window_rows = (uint32_t)MIN(query->batch_rows, MAX(source->row_id_end, 1U))};
    *out = &scan->base;
    return OK;
}

static void note_keys(const Directory *directory, const Object *table, const Summary *summary,
                      SourceColumn *columns) {
    for (int i = 0; i < directory_count(directory); i++) {
        const Object *object = directory_at(directory, i);
        if (!object_indexes(object, table) || !object->index.unique) continue;
        for (int k = 0; object->index.primary && k < object->index.columns.count; k++)
            columns[object->index.columns.items[k]].in_primary_key = true;
        int column = object->index.columns.items[0];
        if (object->index.columns.count == 1)
            columns[column].facts.distinct = (double)summary->columns[column].value_count;
    }
}

Status table_source_open(Arena *arena, const Snapshot *snapshot, const Object *table, Source **out,
                         Error *err) {
    static const SourceOps ops = {.open_scan = open_scan};
    const Table *definition = &table->table;
    if (definition->columnar) {
        *out = column_table_source(definition->columnar);
        return OK;
    }
    Summary *summary;
    TableSource *source;
    SourceColumn *columns;
    TRY(summary_read(arena, snapshot, table, &summary, err));
    TRY(ALLOC(arena, source, 1, err));
    TRY(ALLOC(arena, columns, definition->columns.count, err));
    double row_bytes = 1 + definition->slot_bytes;
    for (int i = 0; i < definition->columns.count; i++) {
        columns[i] = (SourceColumn){.name = definition->columns.items[i].name,
                                    .type = definition->columns.items[i].type,
                                    .facts = summary_facts(summary, definition, i)};
        int scale = (int)summary->columns[i].scale;
        if (definition->columns.items[i].free_scale)
            columns[i].type = type_numeric(NUMERIC_MAX_DIGITS - FREE_SCALE + scale, scale);
        row_bytes += columns[i].facts.text_bytes;
    }
    note_keys(snapshot->directory, table, summary, columns);
    *source =
        (TableSource){.base = {.ops = &ops,
                               .name = table->name,
                               .columns = columns,
                               .column_count = definition->columns.count,
                               .row_count = (double)summary->row_count,
                               .row_count_exact = true},
                      .table = table,
                      .trees = snapshot->trees,
                      .row_id_end = summary->next_row_id,
                      .morsel_rows = (uint64_t)MIN(MORSEL_BYTES / row_bytes + 1, MORSEL_ROWS)};
    *out = &source->base;
    return OK;
}
