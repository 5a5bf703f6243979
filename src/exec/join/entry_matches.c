#include "exec/join/entry_matches.h"

#include "kernel/vector_kernels.h"

enum { MAX_ENTRIES = 1 << 16 };

struct EntryMatches {
    const JoinTable *table;
    const BranchTable *indexed;
    int key_column; /* among the stored ones */
    VectorSpace space;
    uint64_t dictionary_id, rows_seen;
    bool filled;
    Buffer *rows; /* by code: what the index leads to, or NULL */
};

Status entry_matches_create(Arena *arena, const JoinTable *table, int branch, EntryMatches **out,
                            Error *err) {
    const BranchTable *indexed = &table->branches[branch];
    const KeyCoder *coder = &indexed->coder;
    *out = NULL;
    if (coder->part_count != 1 || coder->parts[0].storage != STORAGE_TEXT ||
        coder->parts[0].null_is_value || indexed->index.rows)
        return OK;
    EntryMatches *matches;
    TRY(ALLOC(arena, matches, 1, err));
    ColumnId key = table->spec->branches.items[branch].keys.items[0].columns[BUILD];
    *matches = (EntryMatches){table, indexed, .key_column = schema_find(&table->schema, key)};
    TRY(vector_space_create(arena, type_of(TYPE_TEXT), &matches->space, err));
    *out = matches;
    return buffer_create(arena, &matches->rows, err);
}

static void look_up(EntryMatches *matches, const Text *entries, uint32_t count, KeyInput *input,
                    IndexSearch *search, char **found) {
    const BranchTable *indexed = matches->indexed;
    const Hits *hits = &search->hits;
    key_coder_encode(&indexed->coder, &(Vector){.data = entries}, count, input->words,
                     input->absent);
    join_index_search(&indexed->index, input->words, NULL, count, search);
    memset(found, 0, count * sizeof *found);
    char *rows[BATCH_ROWS];
    for (uint32_t i = 0; i < hits->count; i++) rows[i] = branch_table_row(indexed, hits->rows[i]);
    Vector keys =
        join_table_load(matches->table, matches->key_column, rows, hits->count, &matches->space);
    for (uint32_t i = 0; i < hits->count; i++)
        if (text_equal(vector_text(&keys, i), &entries[hits->probe_rows[i]]))
            found[hits->probe_rows[i]] = hits->rows[i];
}

/* Without the memory, rows are looked up one by one as usual. */
static void fill(EntryMatches *matches, const Dictionary *dictionary, KeyInput *input,
                 IndexSearch *search) {
    Error ignored;
    if (buffer_reserve(matches->rows, dictionary->count * sizeof(char *), &ignored) != OK) return;
    for (uint32_t first = 0; first < dictionary->count; first += BATCH_ROWS)
        look_up(matches, dictionary->values + first, MIN(dictionary->count - first, BATCH_ROWS),
                input, search, (char **)matches->rows->data + first);
    matches->filled = true;
}

bool entry_matches_search(EntryMatches *matches, KeyInput *input, const Batch *batch,
                          IndexSearch *search) {
    const Vector *key = &batch->columns[input->key_positions[0]];
    const Dictionary *dictionary = key->dictionary;
    if (dictionary == NULL || dictionary->count > MAX_ENTRIES) return false;
    if (dictionary->id != matches->dictionary_id) {
        matches->dictionary_id = dictionary->id;
        matches->rows_seen = 0;
        matches->filled = false;
    }
    matches->rows_seen += batch->count;
    if (!matches->filled && matches->rows_seen >= dictionary->count)
        fill(matches, dictionary, input, search);
    if (!matches->filled) return false;

    memset(input->absent, 0, batch->count);
    input->any_absent = false;
    key_input_exclude(input, key->nulls, batch->count);
    key_input_screen(input, batch);
    const VectorKernels *kernels = vector_kernels(matches->table->isa);
    char **rows = search->scratch;
    uint8_t *restrict found = search->found;
    const uint8_t *absent = input->absent;
    kernels->gather(matches->rows->data, sizeof *rows, key->data, batch->count, rows);
    for (size_t i = 0, count = batch->count; i < count; i++)
        found[i] = (rows[i] != NULL) & !absent[i];
    Hits *hits = &search->hits;
    hits->count = kernels->select(found, 1, batch->count, hits->probe_rows);
    kernels->gather(rows, sizeof *rows, hits->probe_rows, hits->count, hits->rows);
    return true;
}
