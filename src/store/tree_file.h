/* tree_file.h: ordered keys and values in a file, with versions. All use of LMDB is here.
 *
 * The file is private: it has no name once it is open, and is never synced. All trees share one
 * LMDB database, each key led by its tree's id, so their number has no limit. */
#pragma once
#include "base/query.h"
#include "store/write_set.h"

typedef struct TreeFile TreeFile;
/* The file's contents after one write. Any number of threads may read a version at once. */
typedef struct TreeVersion TreeVersion;
typedef struct TreeCursor TreeCursor;

/* Makes an empty file in `directory`. It lives in `arena`, and must outlive its versions. */
MUST_CHECK Status tree_file_create(Arena *arena, const char *directory, TreeFile **out, Error *err);

/* Applies all of `writes` or none, and gives the new version. Calls must not overlap. */
MUST_CHECK Status tree_file_write(TreeFile *file, Query *query, const WriteSet *writes,
                                  TreeVersion **out, Error *err);

/* Both accept NULL, which stands for a version with no entries. */
void tree_version_retain(TreeVersion *version);
void tree_version_release(TreeVersion *version);

/* The cursor lives in `arena`, for one thread at a time. The version must outlive it. */
MUST_CHECK Status tree_cursor_open(Arena *arena, TreeVersion *version, TreeId tree,
                                   TreeCursor **out, Error *err);
/* Give the first entry at or after `key`, and the next; past the tree's last, one with a NULL key.
 * Its bytes live as long as the version, are not aligned, and may not be read past their end. */
MUST_CHECK Status tree_cursor_seek(TreeCursor *cursor, const char *key, size_t key_length,
                                   Entry *out, Error *err);
MUST_CHECK Status tree_cursor_next(TreeCursor *cursor, Entry *out, Error *err);
