#include "store/table_change.h"

#include "store/index.h"
#include "store/record.h"
#include "store/summary.h"

static Status encode_morsel(Query *query, const Object *table, Reader *reader, Vector *vectors,
                            Buffer *entries, Error *err) {
    for (;;) {
        Batch batch = {.columns = vectors};
        TRY(query_check_running(query, err));
        TRY(reader->ops->advance(reader, &batch.count, err));
        if (!batch.count) return OK;
        for (int i = 0; i < table->table.columns.count; i++)
            TRY(reader->ops->read(reader, i, NULL, batch.count, &vectors[i], err));
        TRY(record_encode(query->arena, table, &batch, entries, err));
    }
}

static Status encode_columnar(Query *query, const Object *table, Buffer *entries, Error *err) {
    Arena *arena = query->arena;
    int count = table->table.columns.count;
    ScanRequest *request;
    ScanColumn *columns;
    Vector *vectors;
    TRY(ALLOC(arena, request, 1, err));
    TRY(ALLOC(arena, columns, count, err));
    TRY(ALLOC(arena, vectors, count, err));
    for (int i = 0; i < count; i++) columns[i].index = i;
    *request = (ScanRequest){.columns = columns, .column_count = count};
    Source *source = column_table_source(table->table.columnar);
    Scan *scan;
    Reader *reader;
    TRY(source->ops->open_scan(source, query, arena, request, &scan, err));
    TRY(scan->ops->open_reader(scan, arena, &reader, err));
    for (size_t morsel = 0; morsel < scan->morsel_count; morsel++) {
        TRY(reader->ops->seek(reader, morsel, err));
        TRY(encode_morsel(query, table, reader, vectors, entries, err));
    }
    return OK;
}

/* Replaces a columnar table by an empty stored one, and gives its rows as records to append. */
static Status leave_columns(Transaction *transaction, const Object **table, Buffer **entries,
                            Error *err) {
    Query *query = transaction->query;
    const Object *old = *table;
    Object *stored;
    TRY(buffer_create(query->arena, entries, err));
    TRY(encode_columnar(query, old, *entries, err));
    TRY(object_create(query->arena, OBJECT_TABLE, old->name, old->owner, &stored, err));
    for (int i = 0; i < old->table.columns.count; i++)
        TRY(table_add_column(stored, old->table.columns.items[i], err));
    *table = stored;
    return transaction_replace(transaction, old, stored, err);
}

static Status append_rows(Transaction *transaction, const Object *table, Entries rows, Error *err) {
    if (!rows.count) return OK;
    Summary *summary;
    TRY(summary_read(transaction->query->arena, &transaction->state, table, &summary, err));
    for (size_t i = 0; i < rows.count; i++) record_set_id(&rows.items[i], summary->next_row_id++);
    summary_add_rows(summary, &table->table, rows);
    TRY(summary_write(transaction, table, summary, err));
    TRY(transaction_write(transaction, (WriteRun){table->tree, RUN_PUT, rows}, err));
    const Directory *directory = transaction->state.directory;
    for (int i = 0; i < directory_count(directory); i++) {
        const Object *index = directory_at(directory, i);
        if (object_indexes(index, table)) TRY(index_add_rows(transaction, table, index, rows, err));
    }
    return OK;
}

Status table_insert(Transaction *transaction, const Object *table, Entries rows, Error *err) {
    if (rows.count && table->table.columnar) {
        Buffer *all;
        TRY(leave_columns(transaction, &table, &all, err));
        TRY(buffer_append(all, rows.items, rows.count * sizeof(Entry), err));
        rows = entries_in(all);
    }
    return append_rows(transaction, table, rows, err);
}

static Status list_stored_rows(Transaction *transaction, const Object *table, Buffer **entries,
                               Error *err) {
    Arena *arena = transaction->query->arena;
    TreeCursor *cursor;
    Entry row;
    TRY(buffer_create(arena, entries, err));
    TRY(tree_cursor_open(arena, transaction->state.trees, table->tree, &cursor, err));
    TRY(tree_cursor_seek(cursor, "", 0, &row, err));
    while (row.key) {
        TRY(buffer_append(*entries, &row, sizeof row, err));
        TRY(tree_cursor_next(cursor, &row, err));
    }
    return OK;
}

Status table_add_index(Transaction *transaction, const Object *table, Object *index, Error *err) {
    Buffer *rows;
    index->index.table = table->tree;
    TRY(transaction_add(transaction, index, err));
    if (table->table.columnar) {
        TRY(leave_columns(transaction, &table, &rows, err));
        return append_rows(transaction, table, entries_in(rows), err);
    }
    TRY(list_stored_rows(transaction, table, &rows, err));
    return index_add_rows(transaction, table, index, entries_in(rows), err);
}

Status object_drop(Transaction *transaction, const Object *object, Error *err) {
    TRY(transaction_remove(transaction, object, err));
    if (object->kind == OBJECT_VIEW) return OK;
    if (object->kind == OBJECT_TABLE) {
        if (object->table.columnar) return OK;
        for (int i = directory_count(transaction->state.directory) - 1; i >= 0; i--) {
            const Object *other = directory_at(transaction->state.directory, i);
            if (object_indexes(other, object)) TRY(object_drop(transaction, other, err));
        }
    }
    if (!transaction->state.trees && !transaction->writes.count) return OK;
    if (object->kind == OBJECT_TABLE) TRY(summary_drop(transaction, object, err));
    WriteRun clear = {.tree = object->tree, .action = RUN_CLEAR};
    return transaction_write(transaction, clear, err);
}
