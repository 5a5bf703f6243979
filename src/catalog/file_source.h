/* file_source.h: from a path, a folder or a pattern to one source. */
#pragma once
#include "catalog/file_format.h"
#include "format/file_list.h"

/* The files to read. `-` is standard input. Of a folder, files with the extension of a format are
 * taken and the others left, unless none has one. */
MUST_CHECK Status file_source_list(Query *query, Arena *arena, const char *path, FileFormat format,
                                   FileList *out, Error *err);

/* The source lives in `arena`, as must `list` and `name`; it may serve later queries, and does not
 * keep `query`. */
MUST_CHECK Status file_source_open(Query *query, Arena *arena, const char *name,
                                   const FileList *list, FileOptions options, Source **out,
                                   Error *err);
