#include "format/parquet/write/chunk_indexer.h"

struct ChunkIndexer {
    Arena *arena;
    Isa isa;
    Buffer *scratch;
    Arena *chunk_arena; /* holds the rest */
    const ChunkValues *values;
    const BuiltDictionary *dictionary;
    uint8_t *used; /* by entry of a dictionary of strings; else NULL */
    size_t next_value;
    ValueRange range;
    PageLocations pages;
    LIST(ChunkStatistics) statistics;
    bool lacks_bounds;
};

Status chunk_indexer_create(Arena *arena, Isa isa, ChunkIndexer **out, Error *err) {
    TRY(ALLOC(arena, *out, 1, err));
    **out = (ChunkIndexer){.arena = arena, .isa = isa};
    TRY(buffer_create(arena, &(*out)->scratch, err));
    return arena_create_child(arena, &(*out)->chunk_arena, err);
}

Status chunk_indexer_start(ChunkIndexer *indexer, const ChunkValues *values,
                           const BuiltDictionary *dictionary, Error *err) {
    arena_reset(indexer->chunk_arena);
    *indexer = (ChunkIndexer){indexer->arena,       indexer->isa,     indexer->scratch,
                              indexer->chunk_arena, .values = values, .dictionary = dictionary};
    if (!dictionary->entries.count || type_storage(values->leaf->type) != STORAGE_TEXT) return OK;
    return ALLOC(indexer->chunk_arena, indexer->used, dictionary->entries.count, err);
}

/* Strings are slow to compare, so a page's values are replaced by the entries that it uses. */
static Status gather_entries(const ChunkIndexer *indexer, ChunkValues *page, Error *err) {
    const ChunkValues *entries = &indexer->dictionary->entries;
    const uint32_t *codes = indexer->dictionary->codes + indexer->next_value;
    uint8_t *restrict used = indexer->used;
    for (size_t i = 0, count = page->count; i < count; i++) used[codes[i]] = true;
    indexer->scratch->length = 0;
    TRY(buffer_reserve(indexer->scratch, (page->count + 1) * sizeof(Text), err));
    Text *gathered = (Text *)indexer->scratch->data;
    size_t count = 0;
    for (size_t code = 0; code < entries->count; count += used[code++])
        gathered[count] = ((const Text *)entries->data)[code];
    memset(used, 0, entries->count);
    page->data = (const char *)gathered;
    page->count = count;
    return OK;
}

Status chunk_indexer_add_page(ChunkIndexer *indexer, PageLocation location, size_t value_count,
                              size_t null_count, Error *err) {
    ChunkValues page = *indexer->values;
    page.data = chunk_value(indexer->values, indexer->next_value);
    page.count = value_count;
    if (indexer->used) TRY(gather_entries(indexer, &page, err));
    indexer->next_value += value_count;
    ValueRange range = chunk_values_range(page, indexer->isa);
    value_range_include(&indexer->range, &range);

    ChunkStatistics statistics = {.only_nulls = value_count == 0,
                                  .null_count = (int64_t)null_count};
    TRY(value_range_describe(&range, page.leaf, indexer->chunk_arena, indexer->scratch, &statistics,
                             err));
    indexer->lacks_bounds |= value_count && !statistics.min.data;
    TRY(LIST_PUSH(indexer->chunk_arena, indexer->statistics, statistics, err));
    return LIST_PUSH(indexer->chunk_arena, indexer->pages, location, err);
}

Status chunk_indexer_finish(ChunkIndexer *indexer, ChunkStatistics *statistics, ChunkIndex *out,
                            Error *err) {
    Arena *arena = indexer->arena;
    Buffer *scratch = indexer->scratch;
    TRY(value_range_describe(&indexer->range, indexer->values->leaf, arena, scratch, statistics,
                             err));
    int count = indexer->pages.count;
    PageLocation *pages = arena_copy(arena, indexer->pages.items, (size_t)count, sizeof *pages);
    TRY(ARENA_CHECK(arena, pages, err));
    *out = (ChunkIndex){.pages = {pages, count, count}};
    if (indexer->lacks_bounds) return OK;
    scratch->length = 0;
    TRY(column_index_write(indexer->statistics.items, count, scratch, err));
    out->column_index =
        (Bytes){arena_copy(arena, scratch->data, scratch->length, 1), scratch->length};
    return ARENA_CHECK(arena, out->column_index.data, err);
}
