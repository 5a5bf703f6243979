/* tree_lmdb.h: what the tree_*.c files share. */
#pragma once
#include <lmdb.h>

#include "store/tree_file.h"

enum { LOG_BYTES = 32 << 10, LOG_MAX_ENTRIES = 256 };

/* See tree_log.c. Only the writer touches it. */
typedef struct {
    bool exists;
    size_t offset; /* of its room in the file; 0 if it cannot be written */
    uint64_t generation;
    size_t used_bytes, entry_count;
    char *record; /* the one being made */
    size_t record_bytes, record_entries;
} TreeLog;

struct TreeFile {
    Memory *memory;
    const char *name; /* for messages */
    bool durable;
    MDB_env *env;
    MDB_dbi trees;
    int descriptor;
    size_t page_bytes;
    _Atomic(char *) map;      /* where LMDB has mapped the file, if that is known */
    atomic_size_t size_bytes; /* never less than the pages in use */
    bool broken;              /* a failed write could not be taken back */
    TreeLog log;
};

struct TreeVersion {
    TreeFile *file;
    atomic_int references;
    MDB_txn *reader;
    TreeVersion *base; /* which owns the reader, unless it is NULL */
    const WriteSet *logged;
};

typedef struct {
    char bytes[sizeof(TreeId) + KEY_MAX_BYTES];
} KeySpace;

static inline MDB_val tree_key(KeySpace *space, TreeId tree, const Entry *entry) {
    assert(entry->key_length <= KEY_MAX_BYTES);
    key_put_number(space->bytes, tree);
    memcpy(space->bytes + sizeof tree, entry->key, entry->key_length);
    return (MDB_val){sizeof tree + entry->key_length, space->bytes};
}

static inline bool tree_has_key(TreeId tree, const MDB_val *key) {
    return key->mv_size >= sizeof tree && key_number(key->mv_data) == tree;
}

void tree_fill_error(const TreeFile *file, int code, Error *err);
MUST_CHECK static inline Status tree_check(const TreeFile *file, int code, Error *err) {
    return LIKELY(code == MDB_SUCCESS) ? OK : (tree_fill_error(file, code, err), FAILED);
}

/* In tree_file.c: a version over `base`, with its logged changes; or if that is NULL, of what LMDB
 * has now. */
MUST_CHECK Status tree_version_create(TreeFile *file, TreeVersion *base, TreeVersion **out,
                                      Error *err);

/* In tree_log.c. */
extern const Entry LOG_ROOM_KEY, LOG_GENERATION_KEY;
/* Finds the log, if the file has one, and reads its records into the version. */
MUST_CHECK Status log_open(TreeVersion *version, Error *err);
void log_start_record(TreeLog *log);
/* False if there is no room. */
bool log_add(TreeLog *log, TreeId tree, const Entry *entry);
bool log_find_in_record(const TreeLog *log, TreeId tree, const Entry *key, Entry *out);
/* Adds the record's entries to `*writes`. */
MUST_CHECK Status log_fold_record(const TreeFile *file, const WriteSet **writes, Error *err);
MUST_CHECK Status log_write_record(TreeFile *file, Error *err);

/* In tree_cursor.c. */
MUST_CHECK Status tree_get(const TreeFile *file, MDB_cursor *cursor, TreeId tree, const Entry *key,
                           Entry *out, Error *err);
void tree_file_page_out(const TreeFile *file);
void tree_version_locate_map(TreeVersion *version);

/* In tree_writer.c: takes back a write that a crash has left half done. `*undone` tells whether
 * there was one; the environment must then be opened again. */
MUST_CHECK Status tree_file_recover(TreeFile *file, bool *undone, Error *err);
