#include "exec/sort/stored_rows.h"

Status stored_rows_init(StoredRows *stored, Arena *arena, const RowOrder *order, SortedRun run,
                        size_t slice_bytes, Error *err) {
    *stored = (StoredRows){.order = order};
    for (const SortedBlock *block = run.first; block; block = block->next) stored->block_count++;
    TRY(ALLOC(arena, stored->blocks, stored->block_count, err));
    TRY(ALLOC(arena, stored->firsts, (size_t)stored->block_count + 1, err));
    size_t bytes = 0;
    int i = 0;
    for (const SortedBlock *block = run.first; block; block = block->next, i++) {
        stored->blocks[i] = block;
        stored->firsts[i + 1] = stored->firsts[i] + block->extent.row_count;
        bytes += sorted_block_size(order, block);
        if (i > 0 && bytes <= slice_bytes) continue;
        TRY(LIST_PUSH(arena, stored->slice_firsts, i, err));
        bytes = sorted_block_size(order, block);
    }
    return LIST_PUSH(arena, stored->slice_firsts, i, err);
}

int stored_rows_find(const StoredRows *stored, uint64_t position) {
    int low = 0;
    for (int count = stored->block_count; count > 1; count -= count / 2)
        if (stored->firsts[low + count / 2] <= position) low += count / 2;
    return low;
}

size_t stored_rows_size(const StoredRows *stored, int first, int end) {
    size_t bytes = 0;
    for (int i = first; i < end; i++) bytes += sorted_block_size(stored->order, stored->blocks[i]);
    return bytes;
}

Status stored_rows_load(const StoredRows *stored, Query *query, int first, int end, Arena *arena,
                        SortedRows *out, Error *err) {
    uint64_t count = stored->firsts[end] - stored->firsts[first];
    if (count > MAX_SORTED_ROWS)
        return FAIL(err, STATE_LIMIT, "cannot hold more than %u rows at once", MAX_SORTED_ROWS);
    size_t bytes = 0;
    for (int i = first; i < end; i++) bytes += stored->blocks[i]->extent.bytes;
    char *rows = arena_lines(arena, bytes);
    TRY(ARENA_CHECK(arena, rows, err));
    SortEntry *entry = arena_lines(arena, count * sizeof *entry);
    TRY(ARENA_CHECK(arena, entry, err));
    *out = stored->order->shape;
    out->entries = entry;
    out->count = (uint32_t)count;
    out->offset = stored->firsts[first];
    for (int i = first; i < end; i++) {
        const RowExtent *extent = &stored->blocks[i]->extent;
        TRY(query_check_running(query, err));
        TRY(row_extent_read(extent, &out->layout, rows, err));
        for (size_t row = 0, width = out->layout.width; row < extent->row_count; row++)
            *entry++ = (SortEntry){.row = rows + row * width};
        rows += extent->bytes;
    }
    return OK;
}

Status row_fetcher_create(Arena *arena, const StoredRows *stored, RowFetcher **out, Error *err) {
    TRY(ALLOC(arena, *out, 1, err));
    **out = (RowFetcher){.stored = stored};
    TRY(buffer_create(arena, &(*out)->room, err));
    return arena_create_child(arena, &(*out)->copies, err);
}

Status row_fetcher_peek(RowFetcher *fetcher, uint64_t position, char **row, Error *err) {
    const StoredRows *stored = fetcher->stored;
    const RowLayout *layout = &stored->order->shape.layout;
    if (!fetcher->room->length || position < stored->firsts[fetcher->block] ||
        position >= stored->firsts[fetcher->block + 1]) {
        fetcher->block = stored_rows_find(stored, position);
        TRY(row_extent_load(&stored->blocks[fetcher->block]->extent, layout, fetcher->room, err));
    }
    *row = fetcher->room->data + (position - stored->firsts[fetcher->block]) * layout->width;
    return OK;
}

Status row_fetcher_copy(RowFetcher *fetcher, uint64_t position, char **row, Error *err) {
    const RowLayout *layout = &fetcher->stored->order->shape.layout;
    TRY(row_fetcher_peek(fetcher, position, row, err));
    char *copy = arena_bytes(fetcher->copies,
                             layout->width + (layout->has_text ? row_text_size(layout, *row) : 0));
    TRY(ARENA_CHECK(fetcher->copies, copy, err));
    *row = memcpy(copy, *row, layout->width);
    row_gather_text(layout, copy);
    return OK;
}
