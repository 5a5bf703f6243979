/* chunk_values.h: the values of one column chunk, NULLs left out, and their statistics. */
#pragma once
#include "column/value.h"
#include "format/parquet/metadata.h"
#include "kernel/isa.h"

typedef struct {
    Type type;
    const char *data; /* as type_storage says; readable 64 bytes past its end */
    size_t width, count;
    /* Set by chunk_values_measure for 4- and 8-byte integers, if there are any. */
    bool has_range;
    int64_t min, max;
} ChunkValues;

static inline const void *chunk_value(const ChunkValues *values, size_t i) {
    return values->data + i * values->width;
}

void chunk_values_measure(ChunkValues *values, Isa isa);

/* Fills in the bounds, whose bytes go to `arena`, and the count of NaNs. */
MUST_CHECK Status chunk_values_describe(const ChunkValues *values, Arena *arena, Buffer *scratch,
                                        ChunkStatistics *out, Error *err);
