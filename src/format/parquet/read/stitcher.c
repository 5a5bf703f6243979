#include "format/parquet/read/stitcher.h"

static Status prepare(Stitcher *stitcher, Error *err) {
    if (stitcher->text) {
        arena_reset(stitcher->text);
        return OK;
    }
    TRY(vector_space_create(stitcher->parent, stitcher->type, &stitcher->space, err));
    TRY(ALLOC_BATCH(stitcher->parent, stitcher->rows, err));
    return arena_create_child(stitcher->parent, &stitcher->text, err);
}

static Status copy_piece(Stitcher *stitcher, Vector piece, uint32_t at, uint32_t count, Vector *out,
                         Error *err) {
    const VectorSpace *space = &stitcher->space;
    size_t width = type_width(stitcher->type);
    if (type_storage(stitcher->type) == STORAGE_TEXT)
        TRY(vector_keep(stitcher->text, piece, stitcher->type, count, &piece, err));
    memcpy((char *)space->data + at * width, piece.data, count * width);
    if (piece.nulls) {
        memcpy(space->nulls + at, piece.nulls, count);
        out->nulls = space->nulls;
    } else {
        memset(space->nulls + at, 0, count);
    }
    return OK;
}

Status stitcher_read(Stitcher *stitcher, int group, int64_t first_row, const uint32_t *rows,
                     uint32_t count, Vector *out, Error *err) {
    TRY(prepare(stitcher, err));
    *out = (Vector){.data = stitcher->space.data};
    for (uint32_t done = 0, taken; done < count; done += taken) {
        uint32_t start = rows ? rows[done] : done;
        PageSpan page;
        TRY(column_reader_move(stitcher->reader, group, first_row + start, &page, err));
        int64_t end = page.end_row - first_row;
        taken = rows ? 0 : (uint32_t)MIN(end, count) - start;
        for (; rows && done + taken < count && rows[done + taken] < end; taken++)
            stitcher->rows[taken] = rows[done + taken] - start;
        uint32_t span = rows ? stitcher->rows[taken - 1] + 1 : taken;
        Vector piece;
        TRY(column_reader_read(stitcher->reader, span, rows ? stitcher->rows : NULL, taken, &piece,
                               err));
        TRY(copy_piece(stitcher, piece, done, taken, out, err));
    }
    return OK;
}
