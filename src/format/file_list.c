#include "format/file_list.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define WILDCARDS "*?["
#define ALL_BELOW "**/*"

enum { MAX_LISTED_FILES = 1000000 };

typedef struct {
    Query *query;
    Arena *arena;
    FileList *list;
} Walk;

typedef struct {
    const char *path; /* a folder's ends in a slash */
    const char *name;
    bool is_folder;
} Entry;
typedef LIST(Entry) Entries;

/* The folders that a walk is in, which a link may lead back to. */
typedef struct Ancestor {
    dev_t device;
    ino_t inode;
    const struct Ancestor *parent;
} Ancestor;

static bool is_hidden(const char *name) {
    return name[0] == '.' || (name[0] == '_' && !strchr(name, '='));
}

static Status add_entry(Arena *arena, const char *folder, DIR *stream, const struct dirent *found,
                        Entries *out, Error *err) {
    unsigned type = found->d_type;
    struct stat status;
    /* A broken link is listed, so that it is an error rather than rows gone missing. */
    if (type == DT_LNK || type == DT_UNKNOWN)
        type = fstatat(dirfd(stream), found->d_name, &status, 0) ? DT_REG : IFTODT(status.st_mode);
    if ((type != DT_REG && type != DT_DIR) || !strcmp(found->d_name, ".") ||
        !strcmp(found->d_name, ".."))
        return OK;
    Entry entry = {arena_printf(arena, "%s%s%s", folder, found->d_name, type == DT_DIR ? "/" : ""),
                   arena_string(arena, found->d_name, strlen(found->d_name)), type == DT_DIR};
    TRY(ARENA_CHECK(arena, entry.name ? entry.path : NULL, err));
    return LIST_PUSH(arena, *out, entry, err);
}

static Status read_entries(Arena *arena, const char *folder, DIR *stream, Entries *out,
                           Error *err) {
    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(stream);
        if (!found) return errno ? FAIL_SYSTEM(err, "cannot list %s", folder) : OK;
        TRY(add_entry(arena, folder, stream, found, out, err));
    }
}

static Status fail_to_open(const Walk *walk, const char *path, Error *err) {
    error_fill_system(err, "cannot open %s", path);
    return sandbox_explain(walk->query->sandbox, err);
}

/* The folder is closed again before any below it is opened. */
static Status list_folder(const Walk *walk, const char *folder, Ancestor *self, Entries *out,
                          Error *err) {
    const char *path = *folder ? folder : ".";
    struct stat status;
    if (sandbox_stat(walk->query->sandbox, path, &status) != 0)
        return fail_to_open(walk, path, err);
    self->device = status.st_dev;
    self->inode = status.st_ino;
    for (const Ancestor *above = self->parent; above; above = above->parent)
        if (above->device == self->device && above->inode == self->inode) return OK;
    int descriptor = sandbox_open(walk->query->sandbox, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *stream = descriptor < 0 ? NULL : fdopendir(descriptor);
    Status result = stream ? read_entries(walk->arena, folder, stream, out, err)
                           : FAIL_SYSTEM(err, "cannot list %s", path);
    if (stream)
        closedir(stream);
    else if (descriptor >= 0)
        close(descriptor);
    return result;
}

static Status add_path(const Walk *walk, const char *path, Error *err) {
    if (walk->list->paths.count == MAX_LISTED_FILES)
        return FAIL(err, STATE_LIMIT, "more than %d files match", MAX_LISTED_FILES);
    return LIST_PUSH(walk->arena, walk->list->paths, path, err);
}

static bool starts_with_any_depth(const char *pattern) {
    return strncmp(pattern, "**", 2) == 0 && (pattern[2] == '/' || pattern[2] == '\0');
}

static const char *after_first_name(const char *pattern) {
    pattern += strcspn(pattern, "/");
    return pattern + strspn(pattern, "/");
}

static Status walk_folder(const Walk *walk, const char *folder, const char *pattern,
                          const Ancestor *parent, Error *err) {
    TRY(query_check_running(walk->query, err));
    Ancestor self = {.parent = parent};
    Entries entries = {0};
    TRY(list_folder(walk, folder, &self, &entries, err));
    const char *here = pattern;
    while (starts_with_any_depth(here)) here = after_first_name(here);
    bool descends = here != pattern;
    const char *rest = after_first_name(here);
    const char *wanted = *here ? arena_string(walk->arena, here, strcspn(here, "/")) : "*";
    TRY(ARENA_CHECK(walk->arena, wanted, err));
    for (const Entry *entry = entries.items; entry && entry < entries.items + entries.count;
         entry++) {
        bool is_shown = !is_hidden(entry->name);
        bool matches = (is_shown || wanted[0] == entry->name[0]) &&
                       (!strcmp(wanted, entry->name) || !fnmatch(wanted, entry->name, 0));
        if (!entry->is_folder) {
            if (matches && !*rest) TRY(add_path(walk, entry->path, err));
            continue;
        }
        if (matches) TRY(walk_folder(walk, entry->path, *rest ? rest : ALL_BELOW, &self, err));
        if (descends && is_shown && (!matches || *rest))
            TRY(walk_folder(walk, entry->path, pattern, &self, err));
    }
    return OK;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A pattern with `**` may reach a file in several ways. */
static void sort_and_drop_repeats(FileList *list) {
    const char **paths = list->paths.items;
    qsort(paths, (size_t)list->paths.count, sizeof *paths, compare_paths);
    int kept = 1;
    for (int i = 1; i < list->paths.count; i++)
        if (strcmp(paths[i], paths[kept - 1]) != 0) paths[kept++] = paths[i];
    list->paths.count = kept;
}

Status file_list_find(Query *query, Arena *arena, const char *path, FileList *out, Error *err) {
    Walk walk = {query, arena, out};
    *out = (FileList){0};
    struct stat status;
    bool exists = sandbox_stat(query->sandbox, path, &status) == 0;
    if (!exists && !strpbrk(path, WILDCARDS)) return fail_to_open(&walk, path, err);
    if (exists && !S_ISDIR(status.st_mode)) return add_path(&walk, path, err);

    out->kind = exists ? LISTED_FOLDER : LISTED_PATTERN;
    size_t length = exists ? strlen(path) : strcspn(path, WILDCARDS);
    while (!exists && length > 0 && path[length - 1] != '/') length--;
    const char *slash = length > 0 && path[length - 1] != '/' ? "/" : "";
    const char *root = arena_printf(arena, "%.*s%s", (int)length, path, slash);
    TRY(ARENA_CHECK(arena, root, err));
    out->root_length = strlen(root);
    TRY(walk_folder(&walk, root, exists ? ALL_BELOW : path + length, NULL, err));
    if (out->paths.count == 0)
        return FAIL(err, STATE_NO_FILE,
                    exists ? "the folder %s holds no files" : "no file matches %s", path);
    sort_and_drop_repeats(out);
    return OK;
}
