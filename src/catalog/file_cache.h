/* file_cache.h: the files that a connection has opened, kept while they stay unchanged.
 *
 * What a source has worked out, such as a CSV file's types, so serves later statements. Beyond a
 * bound, or when memory is short, the files unused for longest are forgotten. A pipe cannot be
 * read twice, so it is kept for good. */
#pragma once
#include "catalog/file_format.h"

typedef struct FileCache FileCache;

MUST_CHECK Status file_cache_create(Arena *arena, FileCache **out, Error *err);

/* Within a statement a path always gives the same source, whatever happens to the file. */
void file_cache_begin_statement(FileCache *cache);

/* The source lives at least as long as `holder`, which must end before the cache does. */
MUST_CHECK Status file_cache_open(FileCache *cache, Query *query, Arena *holder, const char *path,
                                  const FileOptions *options, Source **out, Error *err);

/* The sources now remembered, in no useful order. */
int file_cache_count(const FileCache *cache);
const Source *file_cache_at(const FileCache *cache, int position);

/* Whether `path` is a pipe or a device, whose bytes can be read only once. */
bool file_is_stream(const Sandbox *sandbox, const char *path);
