/* file.h: an open Parquet file and its footer. Once open, any number of threads may read it. */
#pragma once
#include "format/parquet/read/column_form.h"

typedef struct {
    const char *path;
    int descriptor;
    int64_t footer_offset; /* every page ends before it */
    Footer footer;
    ColumnForm *forms; /* one for each of the footer's fields */
} ParquetFile;

/* The file stays open as long as `arena`. */
MUST_CHECK Status parquet_file_open(Arena *arena, const char *path, ParquetFile *out, Error *err);
/* Reads exactly `length` bytes. The error does not name the file. */
MUST_CHECK Status parquet_file_read(const ParquetFile *file, int64_t offset, size_t length,
                                    void *out, Error *err);

static inline const Chunk *parquet_file_chunk(const ParquetFile *file, int group, int field) {
    return &file->footer.groups.items[group].chunks[file->footer.fields[field].leaf];
}
