#include "store/tree_file.h"

#include <errno.h>
#include <lmdb.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The map is only address space. It is halved until the system grants it. */
#define LARGEST_MAP_BYTES (UINT64_C(1) << 40)
#define SMALLEST_MAP_BYTES (UINT64_C(1) << 24)

enum { MAX_VERSIONS = 16384, WRITES_PER_CHECK = 4096 };

struct TreeFile {
    MDB_env *env;
    Memory *memory;
};

struct TreeVersion {
    Memory *memory;
    atomic_int references;
    MDB_txn *reader;
    MDB_dbi trees;
};

struct TreeCursor {
    MDB_cursor *cursor; /* NULL in the empty version */
    TreeId tree;
};

typedef struct {
    char bytes[sizeof(TreeId) + KEY_MAX_BYTES];
} KeySpace;

static Status check(int code, Error *err) {
    if (LIKELY(code == MDB_SUCCESS)) return OK;
    const char *state = code == ENOSPC || code == MDB_MAP_FULL ? STATE_DISK_FULL
                        : code == ENOMEM                       ? STATE_OUT_OF_MEMORY
                                                               : STATE_IO;
    return FAIL(err, state, "the temporary file of the tables: %s", mdb_strerror(code));
}

static int open_env(const char *path, uint64_t map_bytes, MDB_env **out) {
    MDB_env *env;
    int code = mdb_env_create(&env);
    if (code) return code;
    code = mdb_env_set_mapsize(env, map_bytes);
    if (!code) code = mdb_env_set_maxreaders(env, MAX_VERSIONS);
    if (!code) code = mdb_env_open(env, path, MDB_NOTLS | MDB_NOSYNC, 0600);
    if (code)
        mdb_env_close(env);
    else
        *out = env;
    return code;
}

/* Under a limit on address space, most of it is left to queries. */
static uint64_t first_map_bytes(void) {
    struct rlimit limit;
    uint64_t bytes = LARGEST_MAP_BYTES;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        while (bytes > SMALLEST_MAP_BYTES && bytes > limit.rlim_cur / 4) bytes /= 2;
    return bytes;
}

static void close_env(void *env) { mdb_env_close(env); }

Status tree_file_create(Arena *arena, const char *directory, TreeFile **out, Error *err) {
    TreeFile *file;
    TRY(ALLOC(arena, file, 1, err));
    file->memory = arena_memory(arena);
    char *folder = arena_printf(arena, "%s/tenon-XXXXXX", directory);
    TRY(ARENA_CHECK(arena, folder, err));
    if (!mkdtemp(folder)) return FAIL_SYSTEM(err, "cannot make a temporary file in %s", directory);
    const char *data = arena_printf(arena, "%s/data.mdb", folder);
    const char *lock = arena_printf(arena, "%s/lock.mdb", folder);
    int code = ENOMEM;
    if (data && lock) {
        for (uint64_t bytes = first_map_bytes(); bytes >= SMALLEST_MAP_BYTES; bytes /= 2) {
            code = open_env(folder, bytes, &file->env);
            if (code != ENOMEM && code != EINVAL) break;
        }
        unlink(data);
        unlink(lock);
    }
    rmdir(folder);
    TRY(check(code, err));
    TRY(arena_defer(arena, close_env, file->env, err));
    *out = file;
    return OK;
}

static MDB_val full_key(KeySpace *space, TreeId tree, const char *key, size_t length) {
    assert(length <= KEY_MAX_BYTES);
    key_put_number(space->bytes, tree);
    memcpy(space->bytes + sizeof tree, key, length);
    return (MDB_val){sizeof tree + length, space->bytes};
}

/* Finds the first entry of `tree` at or after `key`; MDB_NOTFOUND if there is none. */
static int seek_in_tree(MDB_cursor *cursor, TreeId tree, const char *key, size_t length,
                        MDB_val *found, MDB_val *value) {
    KeySpace space;
    MDB_val wanted = full_key(&space, tree, key, length);
    int code = mdb_cursor_get(cursor, &wanted, value, MDB_SET_RANGE);
    if (!code) code = mdb_cursor_get(cursor, found, value, MDB_GET_CURRENT);
    return !code && key_number(found->mv_data) != tree ? MDB_NOTFOUND : code;
}

static Status clear_tree(MDB_cursor *cursor, Query *query, TreeId tree, Error *err) {
    MDB_val key, value;
    int code = seek_in_tree(cursor, tree, "", 0, &key, &value);
    for (size_t count = 0; !code && key_number(key.mv_data) == tree; count++) {
        if (count % WRITES_PER_CHECK == 0) TRY(query_check_running(query, err));
        code = mdb_cursor_del(cursor, 0);
        if (!code) code = mdb_cursor_get(cursor, &key, &value, MDB_NEXT);
    }
    return code == MDB_NOTFOUND ? OK : check(code, err);
}

static Status apply_run(MDB_cursor *cursor, Query *query, const WriteRun *run, Error *err) {
    if (run->action == RUN_CLEAR) return clear_tree(cursor, query, run->tree, err);
    /* Appending fills pages whole, but works only past the file's last key. */
    bool appending = true;
    for (size_t i = 0; i < run->entries.count; i++) {
        if (i % WRITES_PER_CHECK == 0) TRY(query_check_running(query, err));
        const Entry *entry = &run->entries.items[i];
        KeySpace space;
        MDB_val key = full_key(&space, run->tree, entry->key, entry->key_length);
        MDB_val value = {entry->value_length, (void *)entry->value};
        int code = MDB_KEYEXIST;
        if (run->action == RUN_DELETE) {
            code = mdb_cursor_get(cursor, &key, &value, MDB_SET);
            if (!code) code = mdb_cursor_del(cursor, 0);
            if (code == MDB_NOTFOUND) continue;
        } else {
            if (appending) code = mdb_cursor_put(cursor, &key, &value, MDB_APPEND);
            appending = code != MDB_KEYEXIST;
            if (!appending) code = mdb_cursor_put(cursor, &key, &value, 0);
        }
        TRY(check(code, err));
    }
    return OK;
}

/* The cursor ends with its transaction. */
static Status apply_all(MDB_txn *writer, Query *query, const WriteSet *writes, MDB_dbi *trees,
                        Error *err) {
    MDB_cursor *cursor;
    TRY(check(mdb_dbi_open(writer, NULL, 0, trees), err));
    TRY(check(mdb_cursor_open(writer, *trees, &cursor), err));
    for (int i = 0; i < writes->count; i++) TRY(apply_run(cursor, query, &writes->items[i], err));
    return OK;
}

static Status write_version(TreeFile *file, Query *query, const WriteSet *writes,
                            TreeVersion *version, Error *err) {
    /* The reader's slot is taken first, so that nothing is left to fail after the commit. */
    TRY(check(mdb_txn_begin(file->env, NULL, MDB_RDONLY, &version->reader), err));
    mdb_txn_reset(version->reader);
    MDB_txn *writer;
    TRY(check(mdb_txn_begin(file->env, NULL, 0, &writer), err));
    if (apply_all(writer, query, writes, &version->trees, err) != OK) {
        mdb_txn_abort(writer);
        return FAILED;
    }
    TRY(check(mdb_txn_commit(writer), err));
    return check(mdb_txn_renew(version->reader), err);
}

Status tree_file_write(TreeFile *file, Query *query, const WriteSet *writes, TreeVersion **out,
                       Error *err) {
    TreeVersion *version = memory_take(file->memory, sizeof *version);
    if (!version) return FAIL_MEMORY(file->memory, err);
    *version = (TreeVersion){.memory = file->memory, .references = 1};
    if (write_version(file, query, writes, version, err) != OK) {
        tree_version_release(version);
        return FAILED;
    }
    *out = version;
    return OK;
}

void tree_version_retain(TreeVersion *version) {
    if (version) atomic_fetch_add(&version->references, 1);
}

void tree_version_release(TreeVersion *version) {
    if (!version || atomic_fetch_sub(&version->references, 1) > 1) return;
    if (version->reader) mdb_txn_abort(version->reader);
    memory_give(version->memory, version, sizeof *version);
}

static void close_cursor(void *cursor) { mdb_cursor_close(cursor); }

Status tree_cursor_open(Arena *arena, TreeVersion *version, TreeId tree, TreeCursor **out,
                        Error *err) {
    TRY(ALLOC(arena, *out, 1, err));
    (*out)->tree = tree;
    if (!version) return OK;
    TRY(check(mdb_cursor_open(version->reader, version->trees, &(*out)->cursor), err));
    return arena_defer(arena, close_cursor, (*out)->cursor, err);
}

static Status give_entry(int code, const MDB_val *key, const MDB_val *value, Entry *out,
                         Error *err) {
    *out = (Entry){0};
    if (code == MDB_NOTFOUND) return OK;
    TRY(check(code, err));
    *out = (Entry){.key = (const char *)key->mv_data + sizeof(TreeId),
                   .key_length = (uint32_t)(key->mv_size - sizeof(TreeId)),
                   .value = value->mv_data,
                   .value_length = (uint32_t)value->mv_size};
    return OK;
}

Status tree_cursor_seek(TreeCursor *cursor, const char *key, size_t key_length, Entry *out,
                        Error *err) {
    MDB_val found, value;
    int code = MDB_NOTFOUND;
    if (cursor->cursor)
        code = seek_in_tree(cursor->cursor, cursor->tree, key, key_length, &found, &value);
    return give_entry(code, &found, &value, out, err);
}

Status tree_cursor_next(TreeCursor *cursor, Entry *out, Error *err) {
    MDB_val key, value;
    int code = mdb_cursor_get(cursor->cursor, &key, &value, MDB_NEXT);
    if (!code && key_number(key.mv_data) != cursor->tree) code = MDB_NOTFOUND;
    return give_entry(code, &key, &value, out, err);
}
