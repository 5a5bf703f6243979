#include "format/parquet/read/page_map.h"

#include "format/parquet/read/statistics.h"

static Status read_extent(const PageMap *map, Extent extent, Bytes *out, Error *err) {
    if (extent.offset < MAGIC_BYTES || extent.bytes < 0 ||
        extent.offset > map->file->footer_offset - extent.bytes)
        return FAIL_DAMAGED(err, "its page index lies outside the file");
    char *bytes = arena_bytes(map->arena, (size_t)extent.bytes);
    TRY(ARENA_CHECK(map->arena, bytes, err));
    *out = (Bytes){(const uint8_t *)bytes, (size_t)extent.bytes};
    return parquet_file_read(map->file, extent.offset, out->length, bytes, err);
}

static Status load_locations(PageMap *map, int group, Error *err) {
    if (map->arena)
        arena_reset(map->arena);
    else
        TRY(arena_create_child(map->parent, &map->arena, err));
    map->group = -1;
    map->statistics = NULL;
    Bytes bytes;
    TRY(read_extent(map, parquet_file_chunk(map->file, group, map->leaf)->offset_index, &bytes,
                    err));
    TRY(offset_index_parse(map->arena, bytes, parquet_file_rows(map->file, group), &map->pages,
                           err));
    map->group = group;
    return OK;
}

Status page_map_locate(PageMap *map, int group, int64_t row, const PageLocation **page,
                       int64_t *end_row, Error *err) {
    if (map->group != group) TRY(load_locations(map, group, err));
    const PageLocation *found = map->pages.items, *end = found + map->pages.count;
    for (int count = map->pages.count, half; (half = count / 2) > 0; count -= half)
        if (found[half].first_row <= row) found += half;
    *page = found;
    *end_row = found + 1 < end ? found[1].first_row : parquet_file_rows(map->file, group);
    return OK;
}

static Status load_statistics(PageMap *map, const Chunk *chunk, Error *err) {
    Bytes bytes;
    ChunkStatistics *statistics;
    TRY(read_extent(map, chunk->column_index, &bytes, err));
    TRY(ALLOC(map->arena, statistics, (size_t)map->pages.count, err));
    TRY(column_index_parse(bytes, map->pages.count, statistics, err));
    for (int i = 0; i < map->pages.count; i++)
        statistics[i].nan_count = chunk->statistics.nan_count == 0 ? 0 : NOT_STATED;
    map->statistics = statistics;
    return OK;
}

Status page_map_bounds(PageMap *map, int group, int64_t row, Bounds *out, int64_t *end_row,
                       Error *err) {
    const Chunk *chunk = parquet_file_chunk(map->file, group, map->leaf);
    if (!chunk->column_index.bytes || !chunk->offset_index.bytes || chunk->unreachable) {
        *out = statistics_bounds(map->file, group, map->leaf);
        *end_row = parquet_file_rows(map->file, group);
        return OK;
    }
    const PageLocation *page;
    TRY(page_map_locate(map, group, row, &page, end_row, err));
    if (!map->statistics) TRY(load_statistics(map, chunk, err));
    *out = statistics_decode(map->file, map->leaf, &map->statistics[page - map->pages.items],
                             *end_row - page->first_row);
    return OK;
}
