#include "exec/join/key_input.h"

#include "exec/rows/row_layout.h"
#include "kernel/vector_kernels.h"

Status branch_coder_create(const Query *query, Arena *arena, const Branch *branch,
                           const Schema *build, KeyCoder *out, Error *err) {
    Schema keys = {0};
    bool *null_is_value;
    TRY(ALLOC(arena, null_is_value, (size_t)branch->keys.count, err));
    for (int i = 0; i < branch->keys.count; i++) {
        null_is_value[i] = branch->keys.items[i].op == COMPARE_NOT_DISTINCT;
        TRY(LIST_PUSH(arena, keys,
                      build->items[schema_find(build, branch->keys.items[i].columns[BUILD])], err));
    }
    return key_coder_create(query, arena, &keys, null_is_value, out, err);
}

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

Status key_input_check_build(const KeyInput *input, const Schema *schema, uint32_t count,
                             Error *err) {
    if (!input->any_absent) return OK;
    uint8_t explained[BATCH_ROWS] = {0};
    for (int i = 0; i < input->coder->part_count; i++) {
        const uint8_t *nulls = input->keys[i].nulls;
        bool may_be_null = !schema->items[input->key_positions[i]].facts.never_null;
        if (nulls && may_be_null && !input->coder->parts[i].null_is_value)
            vector_kernels(input->coder->isa)->or_flags(explained, nulls, count, explained);
    }
    if (memcmp(explained, input->absent, count) == 0) return OK;
    return fail_broken_facts(schema->items[input->key_positions[0]].name, err);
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
