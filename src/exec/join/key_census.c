#include "exec/join/key_census.h"

#include "kernel/hash.h"
#include "kernel/unaligned.h"

enum { SMALL_BUCKET_COUNT = 1 << 12 };

static uint64_t count_displaced_keys(const BucketTable *table) {
    uint64_t displaced = 0;
    for (uint32_t bucket = 0; bucket < table->bucket_count; bucket++) {
        const char *line = table->buckets + (size_t)bucket * CACHE_LINE_BYTES;
        for (uint32_t at = 0; at + table->slot_bytes <= CACHE_LINE_BYTES; at += table->slot_bytes) {
            uint64_t word = load_word(line + at);
            uint32_t home = scale_hash(hash_word(word, table->seed), table->bucket_count);
            displaced += (word != 0) & (home != bucket);
        }
    }
    return displaced;
}

void key_census_take(const JoinTable *table, bool detailed) {
    const JoinSpec *spec = table->spec;
    JoinProfile *profile = &spec->profile->join;
    bool has_keys = spec->branches.count == 1 && spec->branches.items[0].keys.count;
    const JoinIndex *index = has_keys ? &table->branches[0].index : NULL;
    if (index && (detailed || index->table.bucket_count <= SMALL_BUCKET_COUNT))
        profile->displaced_keys.value += count_displaced_keys(&index->table);
    else
        profile->displaced_keys.unknown = true;

    /* A partition whose sides were swapped shows the keys of the other side. */
    if (index == NULL || spec->sides[BUILD] != profile->build) {
        profile->keyed_rows.unknown = profile->keys.unknown = profile->most_key_rows.unknown = true;
        profile->key_hits.unknown = true;
        return;
    }
    profile->keyed_rows.value += index->row_count;
    profile->keys.value += index->key_count;
    if (index->row_count)
        profile->most_key_rows.value = MAX(profile->most_key_rows.value, index->longest_run);
    profile->most_key_rows.unknown |= !index->has_runs && index->key_count < index->row_count;
}
