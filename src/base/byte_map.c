#include "base/byte_map.h"

#include <xxhash.h>

enum { FIRST_SLOT_COUNT = 32 };

/* The slot that holds the key, or the free one where it belongs. */
static int *find_slot(const ByteMap *map, ByteKey wanted) {
    for (size_t at = wanted.hash;; at++) {
        int *slot = &map->slots[at & (map->slot_count - 1)];
        if (*slot == 0) return slot;
        const ByteKey *key = &map->keys.items[*slot - 1];
        if (key->hash == wanted.hash && key->length == wanted.length &&
            memcmp(key->bytes, wanted.bytes, wanted.length) == 0)
            return slot;
    }
}

static ByteKey key_of(const ByteMap *map, const char *bytes, size_t length) {
    return (ByteKey){bytes, length, XXH3_64bits_withSeed(bytes, length, map->seed)};
}

static Status grow(ByteMap *map, Error *err) {
    size_t slot_count = MAX(2 * map->slot_count, FIRST_SLOT_COUNT);
    int *slots;
    TRY(ALLOC(map->arena, slots, slot_count, err));
    map->slots = slots;
    map->slot_count = slot_count;
    for (int i = 0; i < map->keys.count; i++) *find_slot(map, map->keys.items[i]) = i + 1;
    return OK;
}

Status byte_map_add(ByteMap *map, const char *bytes, size_t length, int *number, Error *err) {
    if (2 * (size_t)map->keys.count >= map->slot_count) TRY(grow(map, err));
    ByteKey key = key_of(map, bytes, length);
    int *slot = find_slot(map, key);
    if (*slot == 0) {
        TRY(ARENA_CHECK(map->arena, key.bytes = arena_string(map->arena, bytes, length), err));
        TRY(LIST_PUSH(map->arena, map->keys, key, err));
        *slot = map->keys.count;
    }
    *number = *slot - 1;
    return OK;
}
