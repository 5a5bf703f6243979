/* record.h: a table's row as bytes.
 *
 * A record has a slot per column at a fixed place, then a NULL bit per column, then the bytes of
 * its text, so one column can be read without the others. Nothing in it is aligned. Its key in the
 * table's tree is its row id. */
#pragma once
#include "store/object.h"

enum { ROW_ID_BYTES = 8 };

/* What the slot of a text column holds. */
typedef struct {
    uint32_t offset, length;
} TextSlot;

static inline uint32_t record_slot_bytes(Type type) {
    return type_storage(type) == STORAGE_TEXT ? sizeof(TextSlot) : (uint32_t)type_width(type);
}

static inline bool record_is_null(const Table *table, const char *record, int column) {
    return (uint8_t)record[table->slot_bytes + column / 8] >> (column % 8) & 1;
}

/* Long text stays a view of the record. */
Value record_value(const Table *table, const char *record, int column);

/* Whether two records hold the same bytes, or both NULL, in a column. */
bool record_values_equal(const Table *table, const char *a, const char *b, int column);

/* Checks the rows of `batch`, which has the table's columns, against NOT NULL and the length
 * limits, and makes an Entry for each. They live in `arena`; their keys are still to be set, by
 * record_set_id. */
MUST_CHECK Status record_encode(Arena *arena, const Object *table, const Batch *batch, Entries *out,
                                Error *err);

static inline void record_set_id(Entry *entry, uint64_t row_id) {
    key_put_number((char *)entry->key, row_id);
}

/* Room for `count` values, rather than for a whole batch. */
MUST_CHECK Status record_space(Arena *arena, Type type, uint32_t count, VectorSpace *out,
                               Error *err);

/* One column of `count` records, in `space`, with long text copied to `arena`. */
MUST_CHECK Status record_decode(Arena *arena, const Table *table, int column,
                                const char *const *records, uint32_t count,
                                const VectorSpace *space, Vector *out, Error *err);
