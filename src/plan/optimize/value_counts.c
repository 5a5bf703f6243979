#include "plan/optimize/value_counts.h"
#include "kernel/hash.h"
#include <math.h>
#include <xxhash.h>

/* A hot value comes back this often, and has this many times the rows of an average one. */
enum { MIN_HOT_RUNS = 8, MIN_HOT_RATIO = 4 };

typedef struct {
    uint64_t hash;
    uint32_t rows, runs;
} Tally;

static uint64_t value_word(const Vector *vector, Storage storage, size_t width, uint32_t row) {
    const char *value = (const char *)vector->data + row * width;
    if (storage == STORAGE_INT32) return (uint64_t)((const int32_t *)vector->data)[row];
    if (storage == STORAGE_INT64) return ((const uint64_t *)vector->data)[row];
    if (storage != STORAGE_TEXT) return XXH3_64bits(value, width);
    const Text *text = vector_text(vector, row);
    return XXH3_64bits(text_data(text), text->length);
}

void hash_values(const Vector *vector, Type type, uint32_t count, uint64_t *hashes) {
    Storage storage = type_storage(type);
    size_t width = vector->dictionary ? sizeof(uint32_t) : type_width(type);
    for (uint32_t row = 0; row < count; row++)
        hashes[row] = vector_is_null(vector, row)
                          ? 0
                          : hash_word(value_word(vector, storage, width, row), 0) | 1;
}

/* Keeps the hottest, hottest first. */
static void offer_hot(ValueCounts *counts, HotValue value) {
    if (counts->hot_count < MAX_HOT_VALUES)
        counts->hot_count++;
    else if (counts->hot[MAX_HOT_VALUES - 1].share >= value.share)
        return;
    int at = counts->hot_count - 1;
    for (; at > 0 && counts->hot[at - 1].share < value.share; at--)
        counts->hot[at] = counts->hot[at - 1];
    counts->hot[at] = value;
}

Status count_values(Arena *arena, const uint64_t *hashes, uint32_t count, ValueCounts *out,
                    Error *err) {
    /* Slots hold positions among the tallies, from 1, so that the table is small and soon clear. */
    int slot_bits = bit_width(count) + 1;
    uint16_t *slots;
    Tally *tallies;
    assert(count < UINT16_MAX);
    TRY(ALLOC(arena, slots, (size_t)1 << slot_bits, err));
    TRY(ALLOC(arena, tallies, count + 1, err));
    *out = (ValueCounts){.rows = count};
    uint64_t previous = 0;
    for (uint32_t row = 0; row < count; row++) {
        uint64_t hash = hashes[row], slot = hash >> (64 - slot_bits);
        out->nulls += hash == 0;
        if (hash == 0) continue;
        while (slots[slot] && tallies[slots[slot]].hash != hash)
            slot = (slot + 1) & ((UINT64_C(1) << slot_bits) - 1);
        if (!slots[slot]) slots[slot] = (uint16_t)++out->distinct;
        Tally *tally = &tallies[slots[slot]];
        *tally = (Tally){hash, tally->rows + 1, tally->runs + (hash != previous)};
        previous = hash;
    }
    for (uint32_t i = 1; i <= out->distinct; i++) {
        out->runs += tallies[i].runs;
        out->seen_once += tallies[i].runs == 1;
        out->seen_twice += tallies[i].runs == 2;
        if (tallies[i].runs >= MIN_HOT_RUNS &&
            (uint64_t)tallies[i].rows * out->distinct >= (uint64_t)MIN_HOT_RATIO * count)
            offer_hot(out, (HotValue){tallies[i].hash, (double)tallies[i].rows / count});
    }
    return OK;
}

/* Chao's estimator for a finite population. It judges the unseen values by the rare ones alone, so
 * hot values do not sway it, and it gives `total_rows` if nothing repeats. */
double extrapolate_distinct(const ValueCounts *counts, double total_rows) {
    double sampled = counts->rows / total_rows, once = counts->seen_once;
    if (sampled >= 1 || once == 0) return fmax(counts->distinct, 1);
    return counts->distinct +
           once * once / (2.0 * counts->seen_twice + once * sampled / (1 - sampled));
}
