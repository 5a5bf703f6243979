/* vector.h: up to BATCH_ROWS values of one column, and a batch of such vectors.
 *
 * A Vector is a read-only view, copied freely. Whoever gives one out says how long it lives,
 * which is usually until it is asked for the next. Rows are dense: a filter copies the survivors.
 * Every array, and the bytes of every long Text, may be read 64 bytes past its end. */
#pragma once
#include "column/schema.h"
#include "kernel/isa.h"

enum { BATCH_ROWS = 1024, BATCH_BYTES = 256 << 10 };

/* Text values that codes stand for. Entries may repeat, and some may be unused. */
typedef struct {
    const Text *values;
    uint32_t count;
    /* From dictionary_new_id: equal ids mean equal contents, so work done once per entry can be
     * kept while the id stays the same. */
    uint64_t id;
} Dictionary;

/* Never 0, and never the same twice in a process. */
uint64_t dictionary_new_id(void);

typedef struct {
    /* Values as type_storage says, or uint32_t codes when there is a dictionary. Under a NULL
     * lies an arbitrary value, but always a readable Text, a 0 or 1 boolean, or a valid code. */
    const void *data;
    const uint8_t *nulls;         /* 1 where the row is NULL, else 0; NULL if no row is */
    const Dictionary *dictionary; /* only with STORAGE_TEXT */
} Vector;

typedef struct {
    const Vector *columns; /* their types are in the Schema that came with the batch's stream */
    uint32_t count;        /* rows; a batch may have rows but no columns */
} Batch;

/* Room for one vector of a type, or for its codes, with slack for vector stores. */
typedef struct {
    void *data;
    uint8_t *nulls;
    size_t width;
} VectorSpace;

MUST_CHECK Status vector_space_create(Arena *arena, Type type, VectorSpace *out, Error *err);
/* One space per column. */
MUST_CHECK Status vector_spaces_create(Arena *arena, const Schema *schema, VectorSpace **out,
                                       Error *err);
/* Room for BATCH_ROWS items and the slack; NULL when memory is out. */
void *batch_array(Arena *arena, size_t item_bytes);
#define ALLOC_BATCH(arena, pointer, err)                                                           \
    ARENA_CHECK(arena, (pointer) = batch_array(arena, sizeof *(pointer)), err)

static ALWAYS_INLINE bool vector_is_null(const Vector *vector, uint32_t row) {
    return vector->nulls && vector->nulls[row];
}
static ALWAYS_INLINE const Text *vector_text(const Vector *vector, uint32_t row) {
    return vector->dictionary ? &vector->dictionary->values[((const uint32_t *)vector->data)[row]]
                              : &((const Text *)vector->data)[row];
}
Value vector_value(const Vector *vector, Type type, uint32_t row);

/* In these, the result lies in `space`, which must not hold the input, and long text stays where
 * it was. */

/* The listed rows, in the list's order. Codes stay codes. */
Vector vector_gather(Isa isa, Vector vector, const uint32_t *rows, uint32_t count,
                     const VectorSpace *space);
/* The same rows without a dictionary; `vector` itself if it has none. */
Vector vector_flatten(Isa isa, Vector vector, uint32_t count, const VectorSpace *space);
/* `count` times the value. */
Vector vector_repeat(const Value *value, uint32_t count, const VectorSpace *space);

/* The rows from `first` on, without copying. */
Vector vector_slice(Vector vector, Type type, uint32_t first);
/* A copy that owns all its bytes, in `arena`, with no dictionary. */
MUST_CHECK Status vector_keep(Arena *arena, Vector vector, Type type, uint32_t count, Vector *out,
                              Error *err);
