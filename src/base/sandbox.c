#include "base/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MAX_TRIES = 100 }; /* a rename anywhere in the system can spoil a look-up through ".." */

struct Sandbox {
    Arena *arena;
    int root;             /* -1 if nothing is allowed */
    const char *names[2]; /* of the root: as given, and resolved */
    LIST(const char *) hidden;
};

static void close_descriptor(void *descriptor) {
    if (*(int *)descriptor >= 0) close(*(int *)descriptor);
}

static int refuse(int descriptor) {
    if (descriptor >= 0) close(descriptor);
    errno = EACCES;
    return -1;
}

static const char *from_root(const Sandbox *sandbox, const char *path) {
    for (size_t i = 0; *path == '/' && i < COUNT_OF(sandbox->names); i++) {
        size_t length = strlen(sandbox->names[i]);
        while (length && sandbox->names[i][length - 1] == '/') length--;
        if (strncmp(path, sandbox->names[i], length) != 0 || (path[length] && path[length] != '/'))
            continue;
        path += length + strspn(path + length, "/");
        return *path ? path : ".";
    }
    return path;
}

/* O_PATH opens no device and waits for no pipe; and closing it drops no lock of the process. */
static int resolve(const Sandbox *sandbox, const char *path) {
    if (sandbox->root < 0) return refuse(-1);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
    int found, tries = 0;
    do found = (int)syscall(SYS_openat2, sandbox->root, from_root(sandbox, path), &how, sizeof how);
    while (found < 0 && errno == EAGAIN && ++tries < MAX_TRIES);
    if (found < 0) return errno == EXDEV ? refuse(-1) : -1;
    struct statfs system; /* /proc shows the server's memory and environment */
    return fstatfs(found, &system) != 0 || system.f_type == PROC_SUPER_MAGIC ? refuse(found)
                                                                             : found;
}

Status sandbox_create(Arena *arena, const char *folder, Sandbox **out, Error *err) {
    Sandbox *sandbox;
    TRY(ALLOC(arena, sandbox, 1, err));
    *sandbox = (Sandbox){.arena = arena, .root = -1};
    *out = sandbox;
    if (!folder) return OK;
    char resolved[PATH_MAX];
    TRY(arena_defer(arena, close_descriptor, &sandbox->root, err));
    if (!realpath(folder, resolved) ||
        (sandbox->root = open(resolved, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return FAIL_SYSTEM(err, "cannot open the folder %s", folder);
    sandbox->names[0] = arena_printf(arena, "%s", *folder == '/' ? folder : resolved);
    sandbox->names[1] = arena_printf(arena, "%s", resolved);
    TRY(ARENA_CHECK(arena, sandbox->names[0] ? sandbox->names[1] : NULL, err));
    int probe = resolve(sandbox, ".");
    if (probe < 0) return FAIL_SYSTEM(err, "cannot confine SQL to %s", folder);
    close(probe);
    return OK;
}

/* Both point into copies in `arena`. */
static Status split_path(Arena *arena, const char *path, const char **folder, const char **name,
                         Error *err) {
    char *first = arena_printf(arena, "%s", path), *second = arena_printf(arena, "%s", path);
    TRY(ARENA_CHECK(arena, first ? second : NULL, err));
    *folder = dirname(first);
    *name = basename(second);
    return OK;
}

static Status add_hidden(Sandbox *sandbox, const char *folder, const char *name, Error *err) {
    const char *path = arena_printf(sandbox->arena, "%s%s%s", folder, *name ? "/" : "", name);
    TRY(ARENA_CHECK(sandbox->arena, path, err));
    return LIST_PUSH(sandbox->arena, sandbox->hidden, path, err);
}

/* Where the name is a link, both it and what it leads to are kept. */
Status sandbox_hide(Sandbox *sandbox, const char *path, Error *err) {
    const char *folder, *name;
    char resolved[PATH_MAX];
    TRY(split_path(sandbox->arena, path, &folder, &name, err));
    if (realpath(folder, resolved)) TRY(add_hidden(sandbox, resolved, name, err));
    struct stat status;
    bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    return is_link && realpath(path, resolved) ? add_hidden(sandbox, resolved, "", err) : OK;
}

static bool is_file_at(const struct stat *status, const char *path, size_t length) {
    char start[PATH_MAX];
    struct stat other;
    (void)snprintf(start, sizeof start, "%.*s", (int)length, path);
    return stat(start, &other) == 0 && other.st_dev == status->st_dev &&
           other.st_ino == status->st_ino;
}

static bool may_read(const Sandbox *sandbox, const struct stat *status) {
    for (int i = 0; i < sandbox->hidden.count; i++)
        if (is_file_at(status, sandbox->hidden.items[i], strlen(sandbox->hidden.items[i])))
            return false;
    return S_ISREG(status->st_mode) || S_ISDIR(status->st_mode);
}

static int resolve_readable(const Sandbox *sandbox, const char *path, struct stat *status) {
    int found = resolve(sandbox, path);
    if (found < 0) return -1;
    return fstat(found, status) == 0 && may_read(sandbox, status) ? found : refuse(found);
}

int sandbox_stat(const Sandbox *sandbox, const char *path, struct stat *out) {
    if (!sandbox) return stat(path, out);
    int found = resolve_readable(sandbox, path, out);
    return found < 0 ? -1 : close(found);
}

int sandbox_open(const Sandbox *sandbox, const char *path, int flags) {
    if (!sandbox) return open(path, flags);
    int found = resolve_readable(sandbox, path, &(struct stat){0});
    if (found < 0) return -1;
    char same[32];
    (void)snprintf(same, sizeof same, "/proc/self/fd/%d", found);
    int descriptor = open(same, flags), cause = errno;
    close(found);
    errno = cause;
    return descriptor;
}

/* Not a hidden file's name, whether or not the file is there; nor a folder that holds one. */
static bool may_replace(const Sandbox *sandbox, int folder, const char *name) {
    struct stat parent, old;
    if (!strcmp(name, ".") || !strcmp(name, "..") || *name == '/' || fstat(folder, &parent) != 0)
        return false;
    bool exists = fstatat(folder, name, &old, AT_SYMLINK_NOFOLLOW) == 0;
    for (int i = 0; i < sandbox->hidden.count; i++) {
        const char *path = sandbox->hidden.items[i], *last = strrchr(path, '/') + 1;
        if (strcmp(last, name) == 0 && is_file_at(&parent, path, (size_t)(last - path)))
            return false;
        for (const char *at = path; exists && S_ISDIR(old.st_mode) && at < last; at++)
            if (*at == '/' && is_file_at(&old, path, (size_t)(at - path) + 1)) return false;
    }
    return !exists || may_read(sandbox, &old);
}

Status sandbox_place(const Sandbox *sandbox, Arena *arena, const char *path, const char **out,
                     Error *err) {
    *out = path;
    if (!sandbox) return OK;
    const char *folder, *name;
    int *held;
    TRY(split_path(arena, path, &folder, &name, err));
    TRY(ALLOC(arena, held, 1, err));
    *held = resolve(sandbox, folder);
    if (*held >= 0 && !may_replace(sandbox, *held, name)) *held = refuse(*held);
    if (*held < 0) {
        error_fill_system(err, "cannot write %s", path);
        return sandbox_explain(sandbox, err);
    }
    TRY(arena_defer(arena, close_descriptor, held, err));
    *out = arena_printf(arena, "/proc/self/fd/%d/%s", *held, name);
    return ARENA_CHECK(arena, *out, err);
}

Status sandbox_explain(const Sandbox *sandbox, Error *err) {
    if (!sandbox || strcmp(err->state, STATE_NOT_ALLOWED) != 0) return FAILED;
    if (sandbox->root < 0)
        return FAIL_HINT(err, "This server lets SQL reach no files; see its --dir.");
    return FAIL_HINT(
        err, "SQL reaches only regular files beneath the server's folder, and not its own.");
}
