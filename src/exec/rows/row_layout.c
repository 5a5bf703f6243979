#include "exec/rows/row_layout.h"

#include "kernel/row_kernels.h"
#include "kernel/vector_kernels.h"

static RowField field_of(const Column *column) {
    RowField field = {.storage = type_storage(column->type), .name = column->name};
    field.width = (uint32_t)storage_width(field.storage);
    if (!column->facts.has_range) return field;
    int bits = bit_width((uint64_t)column->facts.max - (uint64_t)column->facts.min);
    uint32_t narrow = bits <= 8 ? 1 : bits <= 16 ? 2 : bits <= 32 ? 4 : 8;
    if (narrow < field.width) {
        field.width = narrow;
        field.base = column->facts.min;
    }
    return field;
}

Status row_layout_create(Arena *arena, const Schema *schema, uint32_t header_bytes, RowLayout *out,
                         Error *err) {
    *out = (RowLayout){.field_count = schema->count, .width = header_bytes};
    TRY(ALLOC(arena, out->fields, (size_t)schema->count, err));
    for (int i = 0; i < schema->count; i++) {
        RowField *field = &out->fields[i];
        *field = field_of(&schema->items[i]);
        field->offset = out->width;
        out->width += field->width;
        field->null_offset = schema->items[i].facts.never_null ? -1 : (int32_t)out->width++;
        out->has_text |= field->storage == STORAGE_TEXT;
    }
    return OK;
}

Status fail_broken_facts(const char *column_name, Error *err) {
    error_fill(err, STATE_DAMAGED,
               "column %s holds a value or a NULL that its file's statistics rule out",
               column_name ? column_name : "?");
    return FAIL_HINT(err, "the file is damaged, or changed while it was read; write it again");
}

static FieldShape value_shape(const RowField *field) {
    return (FieldShape){field->offset, field->width, (uint32_t)storage_width(field->storage),
                        field->base};
}

static FieldShape null_shape(const RowField *field) {
    return (FieldShape){(uint32_t)field->null_offset, 1, 1, 0};
}

/* The text under a NULL is not copied with its row, so its view must not be kept either. */
static void store_texts(const RowField *field, const Vector *vector, uint32_t count,
                        char *const *rows) {
    static const Text empty;
    for (uint32_t i = 0; i < count; i++)
        memcpy(rows[i] + field->offset, vector_is_null(vector, i) ? &empty : vector_text(vector, i),
               sizeof(Text));
}

Status row_field_store(Isa isa, const RowField *field, Vector vector, uint32_t count,
                       char *const *rows, Error *err) {
    static const uint8_t no_nulls[BATCH_ROWS];
    const RowKernels *kernels = row_kernels(isa);
    if (field->storage == STORAGE_TEXT && (vector.dictionary || vector.nulls))
        store_texts(field, &vector, count, rows);
    else if (!kernels->store(value_shape(field), vector.data, vector.nulls, count, rows))
        return fail_broken_facts(field->name, err);

    if (field->null_offset >= 0)
        kernels->store(null_shape(field), vector.nulls ? vector.nulls : no_nulls, NULL, count,
                       rows);
    else if (vector.nulls && vector_kernels(isa)->any_flag(vector.nulls, count))
        return fail_broken_facts(field->name, err);
    return OK;
}

Vector row_field_load(Isa isa, const RowField *field, char *const *rows, uint32_t count,
                      const VectorSpace *space) {
    const RowKernels *kernels = row_kernels(isa);
    kernels->load(value_shape(field), rows, count, space->data);
    if (field->null_offset < 0) return (Vector){.data = space->data};
    kernels->load(null_shape(field), rows, count, space->nulls);
    bool has_nulls = vector_kernels(isa)->any_flag(space->nulls, count);
    return (Vector){space->data, has_nulls ? space->nulls : NULL, NULL};
}
