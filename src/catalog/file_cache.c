#include "catalog/file_cache.h"

#include <sys/stat.h>
#include <time.h>

enum { REMEMBERED_FILES = 64 };

typedef struct {
    Arena *arena; /* owns this and the source */
    const char *path;
    FileOptions options; /* as asked for */
    struct stat status;
    Source *source;
    /* It had only just been written when it was opened, so a further change might not show in its
     * time stamps; or it has changed. */
    bool doubtful;
    uint64_t last_statement;
    int users;
} OpenFile;

struct FileCache {
    Arena *arena;
    LIST(OpenFile *) files;
    uint64_t statement;
};

Status file_cache_create(Arena *arena, FileCache **out, Error *err) {
    TRY(ALLOC(arena, *out, 1, err));
    (*out)->arena = arena;
    return OK;
}

int file_cache_count(const FileCache *cache) { return cache->files.count; }

const Source *file_cache_at(const FileCache *cache, int position) {
    return cache->files.items[position]->source;
}

static bool is_stream(const struct stat *status) {
    return !S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode);
}

bool file_is_stream(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && is_stream(&status);
}

static void forget(FileCache *cache, int position) {
    arena_destroy(cache->files.items[position]->arena);
    cache->files.items[position] = cache->files.items[--cache->files.count];
}

static bool may_forget(const OpenFile *file) { return !file->users && !is_stream(&file->status); }

static bool is_crowded(const FileCache *cache) {
    const Memory *memory = arena_memory(cache->arena);
    return cache->files.count > REMEMBERED_FILES || memory_used(memory) > memory_limit(memory) / 4;
}

void file_cache_begin_statement(FileCache *cache) {
    cache->statement++;
    OpenFile **files = cache->files.items;
    for (int i = cache->files.count - 1; i >= 0; i--)
        if (files[i]->doubtful && may_forget(files[i])) forget(cache, i);
    while (cache->files.count && is_crowded(cache)) {
        int oldest = -1;
        for (int i = 0; i < cache->files.count; i++)
            if (may_forget(files[i]) &&
                (oldest < 0 || files[i]->last_statement < files[oldest]->last_statement))
                oldest = i;
        if (oldest < 0) return;
        forget(cache, oldest);
    }
}

static int64_t time_ns(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

/* Time stamps advance by clock ticks, and on some file systems by two seconds. */
static bool just_written(const struct stat *status) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t step_ns = status->st_ctim.tv_nsec ? 20000000 : 2000000000;
    return time_ns(status->st_ctim) > time_ns(now) - step_ns;
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && is_stream(a) == is_stream(b);
}

static bool unchanged(const struct stat *a, const struct stat *b) {
    return same_file(a, b) && a->st_size == b->st_size &&
           time_ns(a->st_mtim) == time_ns(b->st_mtim) && time_ns(a->st_ctim) == time_ns(b->st_ctim);
}

/* Gives NULL if the file must be opened. */
static Status find(FileCache *cache, const OpenFile *wanted, OpenFile **out, Error *err) {
    for (int i = 0; i < cache->files.count; i++) {
        OpenFile *file = *out = cache->files.items[i];
        bool alike = file_options_read_alike(&file->options, &wanted->options);
        if (is_stream(&file->status)) {
            if (!same_file(&file->status, &wanted->status)) continue;
            if (alike) return OK;
            return FAIL(err, STATE_NOT_SUPPORTED,
                        "%s is a pipe that has already been read with other options", wanted->path);
        }
        if (!alike || strcmp(file->path, wanted->path) != 0) continue;
        if (file->last_statement == cache->statement) return OK;
        file->doubtful |= !unchanged(&file->status, &wanted->status);
        if (!file->doubtful) return OK;
    }
    *out = NULL;
    return OK;
}

static Status open_in(FileCache *cache, Query *query, Arena *arena, const OpenFile *wanted,
                      OpenFile **out, Error *err) {
    OpenFile *file = *out = arena_copy(arena, wanted, 1, sizeof *wanted);
    TRY(ARENA_CHECK(arena, file, err));
    file->arena = arena;
    file->doubtful = just_written(&file->status);
    file->path = arena_string(arena, wanted->path, strlen(wanted->path));
    TRY(ARENA_CHECK(arena, file->path, err));
    FileOptions *decided = arena_copy(arena, &file->options, 1, sizeof *decided);
    TRY(ARENA_CHECK(arena, decided, err));
    TRY(file_options_for_input(decided, file->path, err));
    TRY(file_open_source(query, arena, file->path, decided, &file->source, err));
    return LIST_PUSH(cache->arena, cache->files, file, err);
}

static void stop_using(void *file) { ((OpenFile *)file)->users--; }

Status file_cache_open(FileCache *cache, Query *query, Arena *holder, const char *path,
                       const FileOptions *options, Source **out, Error *err) {
    OpenFile wanted = {.path = path, .options = *options}, *file;
    if (stat(path, &wanted.status) != 0) return FAIL_SYSTEM(err, "cannot open %s", path);
    if (S_ISDIR(wanted.status.st_mode))
        return FAIL(err, STATE_WRONG_OBJECT, "%s is a folder, not a file", path);
    TRY(find(cache, &wanted, &file, err));
    if (!file) {
        Arena *arena;
        TRY(arena_create_child(cache->arena, &arena, err));
        if (open_in(cache, query, arena, &wanted, &file, err) != OK) {
            arena_destroy(arena);
            return FAILED;
        }
    }
    file->last_statement = cache->statement;
    file->users++;
    *out = file->source;
    return arena_defer(holder, stop_using, file, err);
}
