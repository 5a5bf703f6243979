#include "exec/window/window_slice.h"

#include <inttypes.h>

typedef struct {
    int first, end;
} Blocks;

struct WindowSlice {
    Query alone;
    const WindowBorders *borders;
    WorkArea *area;
    WorkHold *hold;
    RowFetcher *fetcher;
    Reach whole; /* the widest run that an aggregate needs all of */
    bool has_offsets;
    int margin_before, margin_after; /* in blocks */

    Arena *arena; /* has the rest */
    Blocks loaded;
    SortedRows sorted;
    WindowIndex index;
    WindowCursor *cursor;
};

Status window_slice_create(Query *query, Arena *arena, WorkArea *area, const WindowBorders *borders,
                           WindowSlice **out, Error *err) {
    TRY(arena_create_child(arena, &arena, err));
    WindowSlice *slice;
    TRY(ALLOC(arena, slice, 1, err));
    *slice = (WindowSlice){.borders = borders, .area = area, .whole = REACH_NONE};
    query_init_alone(&slice->alone, query);
    for (int i = 0; i < borders->columns->count; i++) {
        const WindowFunction *function = borders->columns->functions[i];
        if (!function || !window_has_frame(function)) continue;
        slice->has_offsets |= edge_has_offset(&function->start) || edge_has_offset(&function->end);
        if (function->kind != WINDOW_AGGREGATE || window_is_mergeable(function)) continue;
        slice->whole = MIN(slice->whole, edge_reach(function, &function->start));
        slice->whole = MIN(slice->whole, edge_reach(function, &function->end));
    }
    slice->margin_before = slice->margin_after = slice->has_offsets;
    TRY(work_hold_create(area, arena, &slice->hold, err));
    TRY(row_fetcher_create(arena, borders->stored, &slice->fetcher, err));
    TRY(arena_create_child(arena, &slice->arena, err));
    *out = slice;
    return OK;
}

static Blocks wanted_blocks(const WindowSlice *slice, Blocks own) {
    const StoredRows *stored = slice->borders->stored;
    uint64_t before = (uint64_t)window_borders_before(slice->borders, own.first).rows[slice->whole];
    uint64_t after = (uint64_t)window_borders_after(slice->borders, own.end).rows[slice->whole];
    int first = stored_rows_find(stored, stored->firsts[own.first] - before);
    int end = stored_rows_find(stored, stored->firsts[own.end] + after - 1) + 1;
    return (Blocks){MIN(first, MAX(own.first - slice->margin_before, 0)),
                    MAX(end, MIN(own.end + slice->margin_after, stored->block_count))};
}

/* Wide margins would be loaded again for every slice, so the next few slices come along. */
static Blocks read_ahead(const WindowSlice *slice, Blocks blocks) {
    const StoredRows *stored = slice->borders->stored;
    int margins = slice->margin_before + slice->margin_after;
    bool has_room =
        stored_rows_size(stored, blocks.first, blocks.end) <= work_area_share(slice->area) / 2;
    blocks.end = MIN(blocks.end + (has_room ? margins / 3 * 2 : margins / 6), stored->block_count);
    return blocks;
}

static Status index_blocks(WindowSlice *slice, Blocks blocks, Error *err) {
    const WindowBorders *borders = slice->borders;
    const WindowColumns *columns = borders->columns;
    WindowIndex *index = &slice->index;
    TRY(stored_rows_load(borders->stored, &slice->alone, blocks.first, blocks.end, slice->arena,
                         &slice->sorted, err));
    TRY(window_rows_create(&slice->alone, slice->arena, columns->plan, &slice->sorted, &index->rows,
                           err));
    index->rows.before = window_borders_before(borders, blocks.first);
    index->rows.after = window_borders_after(borders, blocks.end);
    TRY(window_index_build(index, columns, err));
    for (int i = 0; i < columns->count; i++)
        if (columns->functions[i] && window_is_mergeable(columns->functions[i]))
            frame_tree_set_overhang(index->aggregates[i].tree,
                                    window_borders_states(borders, i, blocks.first, blocks.end));
    TRY(window_cursor_create(slice->arena, index, &slice->cursor, err));
    slice->cursor->batch.fetcher = slice->fetcher;
    return OK;
}

static Status load_blocks(WindowSlice *slice, Blocks own, Blocks blocks, Error *err) {
    const StoredRows *stored = slice->borders->stored;
    size_t bytes = stored_rows_size(stored, blocks.first, blocks.end);
    size_t own_bytes = stored_rows_size(stored, own.first, own.end);
    arena_reset(slice->arena);
    slice->loaded = (Blocks){0};
    work_hold_set(slice->hold, bytes - own_bytes);
    if (index_blocks(slice, blocks, err) == OK) {
        slice->loaded = blocks;
        return OK;
    }
    if (strcmp(err->state, STATE_OUT_OF_MEMORY) != 0 || bytes < 2 * own_bytes) return FAILED;
    error_fill(err, STATE_OUT_OF_MEMORY,
               "out of memory: %s must have %" PRIu64
               " rows in memory at once, which takes about %.0f MB for each "
               "thread, with a limit of %.0f MB",
               slice->whole == REACH_NONE ? "a window frame with an offset"
                                          : "a percentile, string_agg or DISTINCT over a window",
               stored->firsts[blocks.end] - stored->firsts[blocks.first], (double)bytes / 1e6,
               (double)memory_limit(slice->alone.memory) / 1e6);
    return FAIL_HINT(err, "Raise the limit with --memory or SET memory_limit, or use fewer threads "
                          "or smaller frames.");
}

/* Whether an edge with an offset, in one of the row's frames, is at that position. */
static bool has_edge_at(WindowSlice *slice, uint32_t row, uint32_t position) {
    const WindowColumns *columns = slice->borders->columns;
    WindowBatch *batch = &slice->cursor->batch;
    window_batch_move(batch, row, 1);
    for (int i = 0; i < columns->count; i++) {
        const WindowFunction *function = columns->functions[i];
        if (!function || !window_has_frame(function)) continue;
        window_batch_frame(batch, function);
        if (edge_has_offset(&function->start) && batch->starts[0] == position) return true;
        if (edge_has_offset(&function->end) && batch->ends[0] == position) return true;
    }
    return false;
}

Status window_slice_load(WindowSlice *slice, size_t number, WindowCursor **cursor, uint32_t *first,
                         uint32_t *end, Error *err) {
    const StoredRows *stored = slice->borders->stored;
    const WindowRows *rows = &slice->index.rows;
    Blocks own = {stored->slice_firsts.items[number], stored->slice_firsts.items[number + 1]};
    for (;;) {
        Blocks wanted = wanted_blocks(slice, own);
        if (wanted.first < slice->loaded.first || wanted.end > slice->loaded.end)
            TRY(load_blocks(slice, own, read_ahead(slice, wanted), err));
        *cursor = slice->cursor;
        *first = (uint32_t)(stored->firsts[own.first] - slice->sorted.offset);
        *end = (uint32_t)(stored->firsts[own.end] - slice->sorted.offset);
        if (!slice->has_offsets) return OK;
        /* Edges never move back, so the first and last rows speak for all. */
        bool short_before = rows->before.rows[REACH_PARTITION] && has_edge_at(slice, *first, 0);
        bool short_after =
            rows->after.rows[REACH_PARTITION] && has_edge_at(slice, *end - 1, slice->sorted.count);
        if (!short_before && !short_after) return OK;
        if (short_before) slice->margin_before = (own.first - slice->loaded.first) * 3 / 2 + 1;
        if (short_after) slice->margin_after = (slice->loaded.end - own.end) * 3 / 2 + 1;
    }
}
