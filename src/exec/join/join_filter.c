#include "exec/join/join_filter.h"

#include "kernel/vector_kernels.h"

/* With more keys than this, some would pass a value set by chance. */
enum { MAX_LISTED_KEYS = 64 };

FilterShape join_filter_shape(const JoinFilter *filter, bool detailed) {
    enum { SMALL_BLOCK_COUNT = 1 << 13 };
    const JoinIndex *index = filter->index;
    const Bloom *bloom = &index->bloom;
    if (index->dense)
        return (FilterShape){"bitmap",
                             (index->bitmap.size / 32 + 1) * sizeof(RankCell),
                             index->bitmap.size,
                             {.value = index->key_count}};
    uint64_t bytes = bloom->block_count * sizeof *bloom->blocks;
    FilterShape shape = {bloom->blocks ? "bloom" : "range",
                         bytes,
                         8 * bytes,
                         {.unknown = !detailed && bloom->block_count > SMALL_BLOCK_COUNT}};
    for (uint32_t i = 0; bloom->blocks && i < bloom->block_count && !shape.bits_set.unknown; i++)
        shape.bits_set.value += (uint64_t)__builtin_popcountll(bloom->blocks[i]);
    return shape;
}

bool join_filter_tests_rows(const JoinFilter *filter) {
    return filter->index->dense || filter->index->bloom.blocks;
}

uint32_t join_filter_select(const JoinFilter *filter, const Vector *keys, uint32_t count,
                            uint32_t *rows) {
    const JoinIndex *index = filter->index;
    _Alignas(CACHE_LINE_BYTES) uint64_t words[BATCH_ROWS + 8];
    _Alignas(CACHE_LINE_BYTES) uint8_t absent[BATCH_ROWS + 64], found[BATCH_ROWS + 64];
    bool any_absent = key_coder_encode(filter->coder, keys, count, words, absent);
    if (index->dense)
        index->kernels->bitmap_test(&index->bitmap, words, count, found);
    else
        index->kernels->bloom_test(&index->bloom, words, count, found);
    if (any_absent) index->kernels->drop_absent(absent, count, found);
    return vector_kernels(index->isa)->select(found, 1, count, rows);
}

/* The number of the bitmap's words that are below `word`. */
static uint32_t rank_of(const JoinIndex *index, Int128 word) {
    const RankBitmap *bitmap = &index->bitmap;
    if (word <= (Int128)index->words.min) return 0;
    if (word > (Int128)index->words.max) return (uint32_t)index->key_count;
    uint64_t place = (uint64_t)word - bitmap->base;
    RankCell cell = bitmap->cells[place / 32];
    return cell.rank + (uint32_t)__builtin_popcount(cell.bits & ((1U << place % 32) - 1));
}

/* The bounds of a key that is an integer column, or a wider integer made of one. */
static const Bounds *key_bounds(const Expr *key, const Schema *schema, const Bounds *bounds) {
    if (key->kind == EXPR_CAST && type_is_integer(key->type) && type_is_integer(key->args[0]->type))
        key = key->args[0];
    return key->kind == EXPR_COLUMN ? &bounds[schema_find(schema, key->column)] : NULL;
}

/* Whether an integer part of some key lies within the bounds, and may be in their value set. */
static bool some_key_may_pass(const JoinFilter *filter, const KeyPart *part, const Bounds *bounds) {
    uint64_t words[MAX_LISTED_KEYS];
    uint32_t count = join_index_list_words(filter->index, words, MAX_LISTED_KEYS);
    for (uint32_t i = 0; i < count; i++) {
        Int128 code = part->span ? words[i] / part->factor % ((Int128)part->span + 1) : 0;
        Int128 held = part->min + code;
        if (held < value_to_integer(&bounds->min) || held > value_to_integer(&bounds->max))
            continue;
        Value key = value_from_integer(bounds->min.type, held);
        if (!bounds->values || bounds->values->may_contain(bounds->values, &key)) return true;
    }
    return count == 0;
}

static bool part_may_pass(const JoinFilter *filter, int index, const Bounds *bounds) {
    const KeyPart *part = &filter->coder->parts[index];
    if (part->null_is_value && !bounds->never_null) return true;
    if (bounds->always_null) return false;
    bool is_integer = part->storage == STORAGE_INT32 || part->storage == STORAGE_INT64;
    if (!filter->coder->exact || !is_integer || !bounds->has_min || !bounds->has_max) return true;

    Int128 low = value_to_integer(&bounds->min) - part->min;
    Int128 high = value_to_integer(&bounds->max) - part->min;
    if (high < 0 || low > (Int128)part->span) return false;
    /* A bitmap is quicker to judge by rank. */
    if ((bounds->values || !filter->index->dense) && !some_key_may_pass(filter, part, bounds))
        return false;
    if (index > 0 || part->span == 0) return true;
    /* The first part is the most significant, so its values are a stretch of the words. */
    Int128 first = MAX(low, 0) * part->factor,
           end = (MIN(high, (Int128)part->span) + 1) * part->factor;
    const JoinIndex *table = filter->index;
    if (table->dense) return rank_of(table, end) > rank_of(table, first);
    return end > (Int128)table->words.min && first <= (Int128)table->words.max;
}

bool join_filter_may_pass(const PlacedFilter *placed, const Schema *schema, const Bounds *bounds) {
    for (int i = 0; i < placed->keys.count; i++) {
        const Bounds *known = key_bounds(placed->keys.items[i], schema, bounds);
        if (known && !part_may_pass(placed->filter, i, known)) return false;
    }
    return true;
}
