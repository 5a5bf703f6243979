#include "exec/aggregate/code_cache.h"

#include "base/buffer.h"
#include "kernel/group_kernels.h"

enum { MAX_CELLS = 2 << 20, CELLS_PER_ROW_SEEN = 16 };

typedef struct {
    int key;
    bool nullable;
    uint64_t dictionary_id;
} TextKey;

struct CodeCache {
    const GroupKernels *kernels;
    LIST(TextKey) texts;
    /* The other keys, which together are one more code. */
    LIST(int) others;
    KeyCoder other_coder;
    Vector *other_keys;
    uint64_t *other_words;
    uint8_t *absent;

    Buffer *slots;      /* by cell: its group plus one; empty while nothing is cached */
    uint64_t rows_seen; /* with the present dictionaries */
    const uint32_t *cells;
    uint32_t *combined, *misses;
};

Status code_cache_create(const Query *query, Arena *arena, const Schema *keys, CodeCache **out,
                         Error *err) {
    *out = NULL;
    CodeCache *cache;
    TRY(ALLOC(arena, cache, 1, err));
    Schema others = {0};
    for (int i = 0; i < keys->count; i++) {
        const Column *key = &keys->items[i];
        if (type_storage(key->type) == STORAGE_TEXT) {
            TextKey text = {.key = i, .nullable = !key->facts.never_null};
            TRY(LIST_PUSH(arena, cache->texts, text, err));
        } else {
            TRY(LIST_PUSH(arena, cache->others, i, err));
            TRY(LIST_PUSH(arena, others, *key, err));
        }
    }
    if (cache->texts.count == 0) return OK;
    TRY(key_coder_create(query, arena, &others, NULL, &cache->other_coder, err));
    if (cache->other_coder.max_word >= MAX_CELLS) return OK;

    cache->kernels = group_kernels(query->isa);
    TRY(buffer_create(arena, &cache->slots, err));
    TRY(ALLOC_BATCH(arena, cache->combined, err));
    TRY(ALLOC_BATCH(arena, cache->misses, err));
    if (others.count) {
        TRY(ALLOC(arena, cache->other_keys, others.count, err));
        TRY(ALLOC_BATCH(arena, cache->other_words, err));
        TRY(ALLOC_BATCH(arena, cache->absent, err));
    }
    *out = cache;
    return OK;
}

void code_cache_forget(CodeCache *cache) {
    cache->slots->length = 0;
    cache->rows_seen = 0;
}

static uint32_t code_count(const TextKey *text, const Vector *key) {
    return key->dictionary->count + text->nullable;
}

/* The cells that these keys need, or 0 if they cannot be cached. */
static size_t count_cells(CodeCache *cache, const Vector *keys) {
    uint64_t cell_count = cache->other_coder.max_word + 1;
    for (int i = 0; i < cache->texts.count; i++) {
        TextKey *text = &cache->texts.items[i];
        const Vector *key = &keys[text->key];
        if (!key->dictionary) return 0;
        if (key->dictionary->id != text->dictionary_id) code_cache_forget(cache);
        text->dictionary_id = key->dictionary->id;
        if (key->nulls && !text->nullable) {
            code_cache_forget(cache);
            text->nullable = true;
        }
        cell_count *= code_count(text, key);
        if (cell_count > MAX_CELLS) return 0;
    }
    return cell_count;
}

/* False if a value breaks its column's facts, which the caller will find out for itself. */
static bool number_cells(CodeCache *cache, const Vector *keys, uint32_t count) {
    const Vector *first = &keys[cache->texts.items[0].key];
    int combined_texts = 0;
    if (cache->others.count) {
        for (int i = 0; i < cache->others.count; i++)
            cache->other_keys[i] = keys[cache->others.items[i]];
        if (key_coder_encode(&cache->other_coder, cache->other_keys, count, cache->other_words,
                             cache->absent))
            return false;
        for (uint32_t row = 0; row < count; row++)
            cache->combined[row] = (uint32_t)cache->other_words[row];
    } else if (first->nulls) {
        memset(cache->combined, 0, count * sizeof *cache->combined);
    } else if (cache->texts.count == 1) {
        cache->cells = first->data;
        return true;
    } else {
        memcpy(cache->combined, first->data, count * sizeof *cache->combined);
        combined_texts = 1;
    }
    for (int i = combined_texts; i < cache->texts.count; i++) {
        const TextKey *text = &cache->texts.items[i];
        const Vector *key = &keys[text->key];
        cache->kernels->combine_codes(key->data, key->nulls, code_count(text, key), count,
                                      cache->combined);
    }
    cache->cells = cache->combined;
    return true;
}

Status code_cache_look_up(CodeCache *cache, const Vector *keys, uint32_t count, uint32_t *groups,
                          CodeMisses *out, Error *err) {
    *out = (CodeMisses){.rows = cache->misses};
    size_t cell_count = count_cells(cache, keys);
    if (cell_count == 0) return OK;
    cache->rows_seen += count;
    if (cell_count > cache->rows_seen * CELLS_PER_ROW_SEEN) return OK;
    Buffer *slots = cache->slots;
    if (slots->length == 0) {
        TRY(buffer_reserve(slots, cell_count * sizeof(uint32_t), err));
        slots->length = cell_count * sizeof(uint32_t);
        memset(slots->data, 0, slots->length);
    }
    out->applies = number_cells(cache, keys, count);
    if (!out->applies ||
        cache->kernels->look_up_cells((const uint32_t *)slots->data, cache->cells, count, groups))
        return OK;
    uint32_t missed = 0;
    for (uint32_t row = 0; row < count; row++) {
        cache->misses[missed] = row;
        missed += groups[row] == UINT32_MAX;
    }
    out->count = missed;
    return OK;
}

void code_cache_learn(CodeCache *cache, const CodeMisses *misses, const uint32_t *found,
                      uint32_t *groups) {
    uint32_t *slots = (uint32_t *)cache->slots->data;
    for (uint32_t i = 0; i < misses->count; i++) {
        groups[misses->rows[i]] = found[i];
        slots[cache->cells[misses->rows[i]]] = found[i] + 1;
    }
}
