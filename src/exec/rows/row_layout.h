/* row_layout.h: columns side by side in fixed-width rows, as joins, aggregations and sorts hold
 * them.
 *
 * A row starts with a header that belongs to the operator. An integer whose facts give a range
 * takes only the bytes that the range needs, and only a column that may be NULL has a NULL flag.
 * Text is a Text view, whose long bytes a RowBuffer keeps beside the rows. */
#pragma once
#include "column/schema.h"
#include "column/vector.h"

typedef struct {
    Storage storage;
    uint32_t offset;
    uint32_t width;      /* bytes in the row; fewer than the storage's when narrowed */
    int64_t base;        /* a narrowed integer is held unsigned, less this */
    int32_t null_offset; /* of a byte that is 1 for NULL; -1 if the column is never NULL */
    const char *name;
} RowField;

typedef struct {
    RowField *fields; /* one per column of the schema */
    int field_count;
    uint32_t width; /* not rounded: fields may lie at any alignment */
    bool has_text;
} RowLayout;

MUST_CHECK Status row_layout_create(Arena *arena, const Schema *schema, uint32_t header_bytes,
                                    RowLayout *out, Error *err);

/* Writes value i of `vector` into the field of `rows[i]`. Long text is not copied. Fails if a
 * value breaks the facts that the layout was made from. */
MUST_CHECK Status row_field_store(Isa isa, const RowField *field, Vector vector, uint32_t count,
                                  char *const *rows, Error *err);

/* The field of each of `rows`, as a vector in `space`. It may read 8 bytes past a row. */
Vector row_field_load(Isa isa, const RowField *field, char *const *rows, uint32_t count,
                      const VectorSpace *space);

/* The error for a value that its column's facts rule out. Returns FAILED. */
MUST_CHECK Status fail_broken_facts(const char *column_name, Error *err);
