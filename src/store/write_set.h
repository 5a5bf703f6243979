/* write_set.h: the changes of a transaction that are not yet in the file.
 *
 * A write set is a sequence of runs, each in key order within one tree. A later run overrides an
 * earlier one, so the number of runs marks a point to go back to. */
#pragma once
#include "base/buffer.h"
#include "store/object.h"

/* LMDB allows 511 bytes, and the tree's id comes first. */
enum { KEY_MAX_BYTES = 511 - sizeof(TreeId) };

/* A key and its value. It does not own their bytes. */
typedef struct {
    const char *key, *value;
    uint32_t key_length, value_length;
} Entry;

typedef struct {
    Entry *items;
    size_t count;
} Entries;

/* The entries that have been appended to a buffer. */
static inline Entries entries_in(const Buffer *buffer) {
    return (Entries){(Entry *)buffer->data, buffer->length / sizeof(Entry)};
}

/* Orders by key, as the file does. It takes the arguments of qsort. */
static inline int entry_compare(const void *first, const void *second) {
    const Entry *a = first, *b = second;
    int order = memcmp(a->key, b->key, MIN(a->key_length, b->key_length));
    return order ? order : (a->key_length > b->key_length) - (a->key_length < b->key_length);
}

typedef struct {
    TreeId tree;
    enum { RUN_PUT, RUN_DELETE, RUN_CLEAR } action;
    Entries entries; /* none for RUN_CLEAR, which empties the tree */
} WriteRun;

typedef LIST(WriteRun) WriteSet;

/* Numbers in keys are big-endian, so that they sort as bytes. */
static inline void key_put_number(char *key, uint64_t number) {
    for (int i = 0; i < 8; i++) key[i] = (char)(number >> (56 - 8 * i));
}

static inline uint64_t key_number(const char *key) {
    uint64_t number = 0;
    for (int i = 0; i < 8; i++) number = number << 8 | (uint8_t)key[i];
    return number;
}
