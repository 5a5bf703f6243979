#include "exec/first_seen.h"

#include "exec/rows/key_coder.h"
#include "exec/rows/row_buffer.h"
#include "kernel/hash.h"

#include <pthread.h>

enum { FIRST_SLOT_BITS = 6 };

typedef struct {
    uint64_t hash;
    const char *row; /* NULL in an empty slot */
} Slot;

typedef struct {
    Step step;
    Query *query;
    Schema schema;
    KeyCoder coder;
    RowLayout layout;

    pthread_mutex_t lock; /* over all below */
    RowBuffer *rows;
    Slot *slots;
    int slot_bits;
    size_t count;
} FirstSeen;

typedef struct {
    FirstSeen *seen;
    Vector *vectors;
    VectorSpace *spaces;
    uint64_t *words;
    uint8_t *absent;
    uint32_t *new_rows;
} FirstSeenState;

static size_t slot_bytes(int bits) { return sizeof(Slot) << bits; }

static void release_slots(void *argument) {
    FirstSeen *seen = argument;
    memory_give(seen->query->memory, seen->slots, slot_bytes(seen->slot_bits));
}

static Status grow(FirstSeen *seen, Error *err) {
    int bits = seen->slots ? seen->slot_bits + 1 : FIRST_SLOT_BITS;
    Slot *slots = memory_take_zeroed(seen->query->memory, slot_bytes(bits));
    if (slots == NULL) return FAIL_MEMORY(seen->query->memory, err);
    size_t mask = ((size_t)1 << bits) - 1;
    for (size_t i = 0; seen->slots && i <= mask / 2; i++) {
        if (seen->slots[i].row == NULL) continue;
        size_t at = seen->slots[i].hash >> (64 - bits);
        while (slots[at].row) at = (at + 1) & mask;
        slots[at] = seen->slots[i];
    }
    release_slots(seen);
    seen->slots = slots;
    seen->slot_bits = bits;
    return OK;
}

/* The layout was made without facts, so every field is whole and has a NULL flag. */
static bool row_equals(const FirstSeen *seen, const char *stored, const Batch *batch,
                       uint32_t row) {
    for (int i = 0; i < seen->schema.count; i++) {
        const RowField *field = &seen->layout.fields[i];
        Value value = vector_value(&batch->columns[i], seen->schema.items[i].type, row);
        if (value.is_null != stored[field->null_offset]) return false;
        if (!value.is_null && storage_compare(field->storage, stored + field->offset, &value.as))
            return false;
    }
    return true;
}

static Status find_new_rows(FirstSeenState *state, const Batch *batch, uint32_t *count,
                            Error *err) {
    FirstSeen *seen = state->seen;
    for (uint32_t row = 0; row < batch->count; row++) {
        if (seen->slots == NULL || seen->count >> (seen->slot_bits - 1)) TRY(grow(seen, err));
        uint64_t hash = hash_word(state->words[row], seen->query->seed);
        size_t mask = ((size_t)1 << seen->slot_bits) - 1, at = hash >> (64 - seen->slot_bits);
        while (seen->slots[at].row &&
               !(seen->slots[at].hash == hash && row_equals(seen, seen->slots[at].row, batch, row)))
            at = (at + 1) & mask;
        if (seen->slots[at].row) continue;
        for (int i = 0; i < seen->schema.count; i++)
            state->vectors[i] = vector_slice(batch->columns[i], seen->schema.items[i].type, row);
        char *stored;
        TRY(row_buffer_append(seen->rows, NULL, state->vectors, 1, &stored, err));
        seen->slots[at] = (Slot){hash, stored};
        seen->count++;
        state->new_rows[(*count)++] = row;
    }
    return OK;
}

static Status first_seen_run(void *argument, const Batch *input, StepOutput *out, Error *err) {
    FirstSeenState *state = argument;
    FirstSeen *seen = state->seen;
    key_coder_encode(&seen->coder, input->columns, input->count, state->words, state->absent);
    uint32_t count = 0;
    pthread_mutex_lock(&seen->lock);
    Status status = find_new_rows(state, input, &count, err);
    pthread_mutex_unlock(&seen->lock);
    for (int i = 0; i < seen->schema.count; i++)
        state->vectors[i] = vector_gather(seen->query->isa, input->columns[i], state->new_rows,
                                          count, &state->spaces[i]);
    out->batch = (Batch){state->vectors, count};
    return status;
}

static Status first_seen_open(Step *step, Arena *arena, int worker_id, void **out, Error *err) {
    (void)worker_id;
    FirstSeenState *state;
    TRY(ALLOC(arena, state, 1, err));
    state->seen = (FirstSeen *)step;
    const Schema *schema = &state->seen->schema;
    TRY(ALLOC(arena, state->vectors, (size_t)schema->count, err));
    TRY(vector_spaces_create(arena, schema, &state->spaces, err));
    TRY(ALLOC_BATCH(arena, state->words, err));
    TRY(ALLOC_BATCH(arena, state->absent, err));
    *out = state;
    return ALLOC_BATCH(arena, state->new_rows, err);
}

Status first_seen_create(Query *query, Arena *arena, const Schema *schema, Step **out, Error *err) {
    static const StepOps ops = {.open = first_seen_open, .run = first_seen_run};
    FirstSeen *seen;
    TRY(ALLOC(arena, seen, 1, err));
    *seen = (FirstSeen){
        .step.ops = &ops, .query = query, .schema = *schema, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(key_coder_create(query, arena, schema, NULL, &seen->coder, err));
    TRY(row_layout_create(arena, schema, 0, &seen->layout, err));
    TRY(row_buffer_create(arena, query->isa, &seen->layout, 1, &seen->rows, err));
    *out = &seen->step;
    return arena_defer(arena, release_slots, seen, err);
}
