#include "exec/join/key_input.h"

#include "kernel/vector_kernels.h"

static Status find_positions(Arena *arena, const ColumnComparisons *comparisons, Role role,
                             const Schema *schema, int **out, Error *err) {
    TRY(ALLOC(arena, *out, (size_t)comparisons->count, err));
    for (int i = 0; i < comparisons->count; i++)
        (*out)[i] = schema_find(schema, comparisons->items[i].columns[role]);
    return OK;
}

Status key_input_create(Arena *arena, const Branch *branch, Role role, const KeyCoder *coder,
                        const Schema *schema, KeyInput *out, Error *err) {
    *out = (KeyInput){.coder = coder,
                      .range_count = branch->ranges.count,
                      .filter_position = schema_find(schema, branch->filters[role])};
    TRY(find_positions(arena, &branch->keys, role, schema, &out->key_positions, err));
    TRY(find_positions(arena, &branch->ranges, role, schema, &out->range_positions, err));
    TRY(ALLOC(arena, out->keys, (size_t)branch->keys.count, err));
    TRY(ALLOC_BATCH(arena, out->words, err));
    return ALLOC_BATCH(arena, out->absent, err);
}

void key_input_encode(KeyInput *input, const Batch *batch) {
    for (int i = 0; i < input->coder->part_count; i++)
        input->keys[i] = batch->columns[input->key_positions[i]];
    input->any_absent =
        key_coder_encode(input->coder, input->keys, batch->count, input->words, input->absent);
    if (!input->any_absent) memset(input->absent, 0, batch->count);
}

void key_input_exclude(KeyInput *input, const uint8_t *flags, uint32_t count) {
    if (flags == NULL) return;
    vector_kernels(input->coder->isa)->or_flags(input->absent, flags, count, input->absent);
    input->any_absent = true;
}

void key_input_screen(KeyInput *input, const Batch *batch) {
    for (int i = 0; i < input->range_count; i++)
        key_input_exclude(input, batch->columns[input->range_positions[i]].nulls, batch->count);
    if (input->filter_position < 0) return;
    const Vector *filter = &batch->columns[input->filter_position];
    const uint8_t *truths = filter->data;
    uint8_t falsehoods[BATCH_ROWS];
    for (uint32_t i = 0; i < batch->count; i++) falsehoods[i] = !truths[i];
    key_input_exclude(input, falsehoods, batch->count);
    key_input_exclude(input, filter->nulls, batch->count);
}
