#include "exec/rows/row_walk.h"

Status row_walk_next(RowWalk *walk, char **rows, uint32_t *count, Error *err) {
    size_t width = walk->layout->width;
    for (*count = 0; *count < BATCH_ROWS;) {
        if (walk->rows_left) {
            uint32_t taken = MIN(BATCH_ROWS - *count, walk->rows_left);
            char *row = walk->next_row, **to = rows + *count;
            for (uint32_t i = 0; i < taken; i++, row += width) to[i] = row;
            walk->next_row = row;
            walk->rows_left -= taken;
            *count += taken;
        } else if (walk->extent) {
            if (*count) break;
            TRY(row_extent_load(walk->extent, walk->layout, walk->loaded, err));
            walk->next_row = walk->loaded->data;
            walk->rows_left = walk->extent->row_count;
            walk->extent = walk->extent->next;
        } else if (walk->page) {
            walk->next_row = walk->page->rows;
            walk->rows_left = walk->page->row_count;
            walk->page = walk->page->next;
        } else {
            if (walk->next_buffer == walk->buffer_count) break;
            RowBuffer *buffer = walk->buffers[walk->next_buffer++];
            if (!buffer) continue;
            walk->extent = row_buffer_extents(buffer, walk->partition);
            walk->page = row_buffer_pages(buffer, walk->partition);
        }
    }
    return OK;
}
