/* bloom_filter.h: a column chunk's split-block Bloom filter, as a ValueSet.
 *
 * A test reads the filter's header and one block. What cannot be read rules nothing out. */
#pragma once
#include "column/schema.h"
#include "format/parquet/read/file.h"

typedef struct {
    ValueSet set; /* zeroed if the chunk has no filter */
    const ParquetFile *file;
    const ColumnForm *form;
    int64_t offset;
} BloomFilter;

BloomFilter bloom_filter_of(const ParquetFile *file, int group, int leaf);
