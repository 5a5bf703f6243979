/* Reading a version. */
#include <sys/mman.h>
#include <unistd.h>

#include "store/tree_lmdb.h"

struct TreeCursor {
    const TreeFile *file;
    MDB_cursor *cursor;
    TreeId tree;
    uint64_t next_number; /* one past the 8-byte key that tree_cursor_get found last; else 0 */
};

static void close_cursor(void *cursor) { mdb_cursor_close(cursor); }

Status tree_cursor_open(Arena *arena, TreeVersion *version, TreeId tree, TreeCursor **out,
                        Error *err) {
    TreeFile *file = version->file;
    TRY(ALLOC(arena, *out, 1, err));
    **out = (TreeCursor){.file = file, .tree = tree};
    TRY(tree_check(file, mdb_cursor_open(version->reader, file->trees, &(*out)->cursor), err));
    return arena_defer(arena, close_cursor, (*out)->cursor, err);
}

static Status move(const TreeFile *file, MDB_cursor *cursor, TreeId tree, MDB_val key,
                   MDB_cursor_op operation, Entry *out, Error *err) {
    MDB_val value;
    int code = mdb_cursor_get(cursor, &key, &value, operation);
    *out = (Entry){0};
    if (code == MDB_NOTFOUND) return OK;
    TRY(tree_check(file, code, err));
    if (!tree_has_key(tree, &key)) return OK;
    *out = (Entry){.key = (const char *)key.mv_data + sizeof tree,
                   .key_length = (uint32_t)(key.mv_size - sizeof tree),
                   .value = value.mv_data,
                   .value_length = (uint32_t)value.mv_size};
    return OK;
}

static Status move_cursor(TreeCursor *cursor, MDB_val key, MDB_cursor_op operation, Entry *out,
                          Error *err) {
    cursor->next_number = 0;
    return move(cursor->file, cursor->cursor, cursor->tree, key, operation, out, err);
}

Status tree_cursor_seek(TreeCursor *cursor, const Entry *key, Direction direction, Entry *out,
                        Error *err) {
    KeySpace space;
    MDB_val wanted = tree_key(&space, cursor->tree, key), value;
    if (direction == FORWARD) return move_cursor(cursor, wanted, MDB_SET_RANGE, out, err);
    int code = mdb_cursor_get(cursor->cursor, &wanted, &value, MDB_SET_RANGE);
    if (code != MDB_NOTFOUND) TRY(tree_check(cursor->file, code, err));
    return move_cursor(cursor, wanted, code ? MDB_LAST : MDB_PREV, out, err);
}

Status tree_cursor_step(TreeCursor *cursor, Direction direction, Entry *out, Error *err) {
    return move_cursor(cursor, (MDB_val){0}, direction == FORWARD ? MDB_NEXT : MDB_PREV, out, err);
}

Status tree_get(const TreeFile *file, MDB_cursor *cursor, TreeId tree, const Entry *key, Entry *out,
                Error *err) {
    KeySpace space;
    return move(file, cursor, tree, tree_key(&space, tree, key), MDB_SET_KEY, out, err);
}

/* Rows are often asked for in the order of their ids, and a step costs far less than a search. */
Status tree_cursor_get(TreeCursor *cursor, const Entry *key, Entry *out, Error *err) {
    uint64_t number = key->key_length == sizeof number ? key_number(key->key) : 0;
    *out = (Entry){0};
    if (number && number == cursor->next_number) TRY(tree_cursor_step(cursor, FORWARD, out, err));
    if (!out->key || out->key_length != sizeof number || key_number(out->key) != number)
        TRY(tree_get(cursor->file, cursor->cursor, cursor->tree, key, out, err));
    cursor->next_number = out->key && number ? number + 1 : 0;
    return OK;
}

/* LMDB does not tell where its map is, but a key lies in a page, which starts with its number. */
void tree_version_locate_map(TreeVersion *version) {
    TreeFile *file = version->file;
    MDB_cursor *cursor;
    MDB_val key, value;
    if (file->map || file->page_bytes > (size_t)getpagesize() ||
        mdb_cursor_open(version->reader, file->trees, &cursor) != MDB_SUCCESS)
        return;
    if (mdb_cursor_get(cursor, &key, &value, MDB_FIRST) == MDB_SUCCESS) {
        char *page = (char *)key.mv_data - (uintptr_t)key.mv_data % file->page_bytes;
        size_t number;
        memcpy(&number, page, sizeof number);
        if (number < file->size_bytes / file->page_bytes)
            file->map = page - number * file->page_bytes;
    }
    mdb_cursor_close(cursor);
}

void tree_file_page_out(const TreeFile *file) {
    size_t bytes = file->size_bytes;
    if (file->map && bytes > memory_limit(file->memory) / 4)
        madvise(file->map, bytes, MADV_DONTNEED);
}

void tree_cursor_page_out(TreeCursor *cursor) { tree_file_page_out(cursor->file); }

Status tree_version_find_tree(TreeVersion *version, TreeId least, TreeId *out, bool *found,
                              Error *err) {
    const TreeFile *file = version->file;
    KeySpace space;
    MDB_cursor *cursor;
    MDB_val key = tree_key(&space, least, &(Entry){.key = ""}), value;
    TRY(tree_check(file, mdb_cursor_open(version->reader, file->trees, &cursor), err));
    int code = mdb_cursor_get(cursor, &key, &value, MDB_SET_RANGE);
    mdb_cursor_close(cursor);
    *found = code != MDB_NOTFOUND;
    if (*found)
        TRY(tree_check(file, !code && key.mv_size < sizeof least ? MDB_INVALID : code, err));
    if (*found) *out = key_number(key.mv_data);
    for (int i = 0; version->logged && i < version->logged->count; i++) {
        TreeId tree = version->logged->items[i].tree;
        if (tree < least || (*found && tree >= *out)) continue;
        *out = tree;
        *found = true;
    }
    return OK;
}
