#include "format/parquet/read/leaf_cursor.h"

Status leaf_cursor_create(Arena *arena, const ParquetFile *file, int leaf,
                          const ColumnWorkspace *workspace, LeafCursor *out, Error *err) {
    *out = (LeafCursor){.file = file,
                        .field = file->footer.leaves[leaf],
                        .storage = type_storage(file->forms[leaf].type)};
    TRY(ALLOC_BATCH(arena, out->definitions, err));
    TRY(ALLOC_BATCH(arena, out->repetitions, err));
    return column_reader_create(arena, file, leaf, workspace, &out->reader, err);
}

void leaf_cursor_start(LeafCursor *cursor, int group) {
    cursor->group = group;
    cursor->entry_count = parquet_file_chunk(cursor->file, group, cursor->field->leaf)->value_count;
    cursor->next_entry = cursor->at = cursor->count = 0;
}

Status leaf_cursor_refill(LeafCursor *cursor, Error *err) {
    if (cursor->next_entry >= cursor->entry_count)
        return FAIL_DAMAGED(err, "a nested field has too few values");
    PageSpan page;
    TRY(column_reader_move(cursor->reader, cursor->group, cursor->next_entry, &page, err));
    if (!cursor->values.data) cursor->unread_values += cursor->value_count;
    if (cursor->next_entry == page.first_row) cursor->unread_values = 0;
    uint32_t count = (uint32_t)MIN(page.end_row - cursor->next_entry, BATCH_ROWS), value_count = 0;
    TRY(column_reader_read_levels(cursor->reader, count, cursor->definitions, cursor->repetitions,
                                  err));
    for (uint32_t i = 0; i < count; i++)
        value_count += cursor->definitions[i] == (uint32_t)cursor->field->definition_level;
    cursor->next_entry += count;
    cursor->count = count;
    cursor->value_count = value_count;
    cursor->at = cursor->value_at = 0;
    cursor->values.data = NULL;
    return OK;
}

Status leaf_cursor_decode(LeafCursor *cursor, Error *err) {
    uint32_t skipped = cursor->unread_values;
    cursor->unread_values = 0;
    return column_reader_read_values(cursor->reader, skipped, cursor->value_count, &cursor->values,
                                     err);
}

/* Where each row is one entry, whole pages can be passed unread. */
static Status pass_pages(LeafCursor *cursor, int64_t *row_count, Error *err) {
    int64_t target = cursor->next_entry - (cursor->count - cursor->at) + *row_count;
    if (target < cursor->next_entry) return OK;
    PageSpan page;
    TRY(column_reader_move(cursor->reader, cursor->group, target, &page, err));
    if (page.first_row < cursor->next_entry) return OK;
    cursor->next_entry = page.first_row;
    cursor->at = cursor->count;
    *row_count = target - page.first_row;
    return OK;
}

Status leaf_cursor_skip(LeafCursor *cursor, int64_t row_count, Error *err) {
    if (cursor->field->repetition_level == 0) TRY(pass_pages(cursor, &row_count, err));
    uint32_t defined = (uint32_t)cursor->field->definition_level;
    for (;; cursor->at++) {
        TRY(leaf_cursor_look(cursor, err));
        if (cursor->repetitions[cursor->at] == 0 && row_count-- == 0) return OK;
        cursor->value_at += cursor->definitions[cursor->at] == defined;
    }
}
