/* file_format.h: which format a file has, and its options by name. */
#pragma once
#include "format/arrow/arrow.h"
#include "format/csv/csv.h"
#include "format/parquet/parquet.h"

typedef enum {
    FORMAT_UNDECIDED,
    FORMAT_CSV,
    FORMAT_PARQUET,
    FORMAT_JSON,
    FORMAT_ARROW,
    FORMAT_XLSX,
} FileFormat;

/* Zeroed, everything is left to the file. */
typedef struct {
    FileFormat format;
    CsvOptions csv; /* its `encoding` and `chunk_bytes` serve JSON too */
    ParquetOptions parquet;
    ArrowOptions arrow;

    /* For reading. */
    bool adds_file_name, ignores_partitions;

    /* For writing. */
    Compression compression; /* of the whole file */
    LIST(const char *) partition_by;
    bool overwrites;
} FileOptions;

typedef enum { FILE_READ, FILE_WRITE } FileUse;

/* The format that a path's extension names, under any for compression; else FORMAT_UNDECIDED. */
FileFormat file_format_of_path(const char *path);
const char *file_format_title(FileFormat format);
/* As a partition's file is named, such as `csv.gz`. NULL if `arena` has no room. */
const char *file_options_extension(Arena *arena, const FileOptions *options);

/* Sets the format by its name, such as "csv". */
MUST_CHECK Status file_options_name_format(FileOptions *options, const char *name, Error *err);
/* Decides an undecided format for a file to read: by its first bytes, then by its extension. */
MUST_CHECK Status file_options_for_input(FileOptions *options, const InputFile *file, Error *err);
/* Decides an undecided format, and the compression, for a file to write, by its extension. `path`
 * may be NULL. */
MUST_CHECK Status file_options_for_output(FileOptions *options, const char *path, Error *err);

/* Sets an option; an undecided format is taken to be CSV if it has to be. `value` is NULL if none
 * was written, and must outlive the options. */
MUST_CHECK Status file_options_set(FileOptions *options, FileUse use, const char *name,
                                   const char *value, Error *err);
/* Whether a file read with either gives the same rows. */
bool file_options_read_alike(const FileOptions *a, const FileOptions *b);
