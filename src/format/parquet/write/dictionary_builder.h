/* dictionary_builder.h: the distinct values of a column chunk, and a code for each value.
 *
 * Values are alike when their bits are. One thread uses a builder, for one chunk after another. */
#pragma once
#include "base/query.h"
#include "format/parquet/write/chunk_values.h"

typedef struct {
    Isa isa;
    uint64_t seed;
    Buffer *slots, *entries, *codes, *hashes;
} DictionaryBuilder;

/* Lives until the builder is used again. */
typedef struct {
    ChunkValues entries; /* none if there would be too many */
    const uint32_t *codes;
} BuiltDictionary;

MUST_CHECK Status dictionary_builder_create(const Query *query, Arena *arena,
                                            DictionaryBuilder *out, Error *err);

/* Gives up past `max_entries`, or at once if a sample shows that it would come to that. There is at
 * least one value, of 4, 8 or 16 bytes. */
MUST_CHECK Status dictionary_build(DictionaryBuilder *builder, const ChunkValues *values,
                                   size_t max_entries, BuiltDictionary *out, Error *err);
