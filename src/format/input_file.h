/* input_file.h: a file that any thread can read at any offset.
 *
 * A pipe or device is first copied to a private temporary file, which vanishes with the process.
 * Nothing is mapped, so a file that shrinks gives an error rather than a signal. */
#pragma once
#include "base/query.h"

typedef struct {
    const char *name;
    int descriptor;
    uint64_t size;
} InputFile;

/* The file is closed when `arena` ends. */
MUST_CHECK Status input_file_open(Query *query, Arena *arena, const char *path, InputFile **out,
                                  Error *err);

/* Makes the file read as UTF-8, through a converted copy. `encoding` is one of iconv's names. */
MUST_CHECK Status input_file_convert(Query *query, InputFile *file, const char *encoding,
                                     Error *err);

/* Reads exactly `length` bytes, which must lie within the file's size. */
MUST_CHECK Status input_file_read(const InputFile *file, uint64_t offset, void *out, size_t length,
                                  Error *err);

/* The line, from 1, that holds `offset`; LF, CRLF and CR all end one. For messages: it reads the
 * file from its start. */
uint64_t input_file_line(const InputFile *file, uint64_t offset);

/* For a file that no longer holds what was read from it before. */
MUST_CHECK Status input_file_fail_changed(const InputFile *file, Error *err);
