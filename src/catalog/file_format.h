/* file_format.h: which format a file has, its options by name, and its reader or writer. */
#pragma once
#include "format/csv/csv.h"
#include "format/parquet/parquet.h"

typedef enum {
    FORMAT_UNDECIDED,
    FORMAT_CSV,
    FORMAT_PARQUET,
    FORMAT_JSON,
} FileFormat;

/* Zeroed, everything is left to the file. */
typedef struct {
    FileFormat format;
    CsvOptions csv;
    ParquetOptions parquet;
} FileOptions;

typedef enum { FILE_READ, FILE_WRITE } FileUse;

/* Sets the format by its name, such as "csv". */
MUST_CHECK Status file_options_name_format(FileOptions *options, const char *name, Error *err);
/* Decides an undecided format for a file to read: by its first bytes, unless it is a pipe, and by
 * its extension. */
MUST_CHECK Status file_options_for_input(FileOptions *options, const char *path, Error *err);
/* Decides an undecided format for a file to write, by its extension. `path` may be NULL. */
MUST_CHECK Status file_options_for_output(FileOptions *options, const char *path, Error *err);

/* Sets an option of the format, which is decided. `value` is NULL if none was written, and must
 * outlive the options. */
MUST_CHECK Status file_options_set(FileOptions *options, FileUse use, const char *name,
                                   const char *value, Error *err);
/* Whether a file read with either gives the same rows. */
bool file_options_read_alike(const FileOptions *a, const FileOptions *b);

/* In these the format is decided; they are as csv_open and csv_create_sink. */
MUST_CHECK Status file_open_source(Query *query, Arena *arena, const char *path,
                                   const FileOptions *options, Source **out, Error *err);
MUST_CHECK Status file_create_sink(Query *query, const Schema *schema, const FileOptions *options,
                                   OutputFile *file, Sink **out, Error *err);
