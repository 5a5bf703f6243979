#include "format/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/output_file.h"

enum {
    COPY_BYTES = 256 << 10,
    WAIT_MS = 20, /* between looks at whether the query still runs */
};

/* A temporary file being filled. */
typedef struct {
    Query *query;
    int descriptor;
    OutputFile *output;
    uint64_t size;
    char *block; /* COPY_BYTES, for the filler's use */
} Spool;

typedef Status Filler(Spool *spool, const InputFile *file, void *argument, Error *err);

static void close_descriptor(void *descriptor) {
    if (*(int *)descriptor >= 0) close(*(int *)descriptor);
}

static Status fail_to_read(const InputFile *file, Error *err) {
    return FAIL_SYSTEM(err, "cannot read %s", file->name);
}

static Status hint_temp_dir(Status status, Error *err) {
    return status == OK ? OK : FAIL_HINT(err, "Choose another folder with --temp-dir.");
}

static Status spool_create(Query *query, Arena *arena, Spool **out, Error *err) {
    Spool *spool;
    TRY(ALLOC(arena, spool, 1, err));
    spool->query = query;
    char *path = arena_printf(arena, "%s/tenon-XXXXXX", query->temp_dir);
    const char *name = arena_printf(arena, "a temporary file in %s", query->temp_dir);
    spool->block = arena_bytes(arena, COPY_BYTES);
    TRY(ARENA_CHECK(arena, path && name ? spool->block : NULL, err));
    spool->descriptor = mkostemp(path, O_CLOEXEC);
    if (spool->descriptor < 0) return hint_temp_dir(FAIL_SYSTEM(err, "cannot make %s", name), err);
    unlink(path);
    TRY(arena_defer(arena, close_descriptor, &spool->descriptor, err));
    *out = spool;
    return output_file_adopt(arena, spool->descriptor, name, &spool->output, err);
}

static Status spool_append(Spool *spool, const char *bytes, size_t length, Error *err) {
    spool->size += length;
    return hint_temp_dir(output_file_write(spool->output, bytes, length, err), err);
}

static Status fill_and_swap(Query *query, Arena *scratch, InputFile *file, Filler *fill,
                            void *argument, Error *err) {
    Spool *spool;
    TRY(spool_create(query, scratch, &spool, err));
    TRY(fill(spool, file, argument, err));
    TRY(hint_temp_dir(output_file_commit(spool->output, err), err));
    int original = file->descriptor;
    file->descriptor = spool->descriptor;
    file->size = spool->size;
    spool->descriptor = original;
    return OK;
}

/* Puts a temporary file, written by `fill`, in the file's place. */
static Status replace_with_spool(Query *query, InputFile *file, Filler *fill, void *argument,
                                 Error *err) {
    Arena *scratch;
    TRY(arena_create(query->memory, &scratch, err));
    Status status = fill_and_swap(query, scratch, file, fill, argument, err);
    arena_destroy(scratch);
    return status;
}

static Status copy_stream(Spool *spool, const InputFile *file, void *unused, Error *err) {
    (void)unused;
    /* A larger pipe lets its writer run on while a block is being stored. */
    (void)fcntl(file->descriptor, F_SETPIPE_SZ, 4 * COPY_BYTES);
    for (;;) {
        TRY(query_check_running(spool->query, err));
        int ready = poll(&(struct pollfd){.fd = file->descriptor, .events = POLLIN}, 1, WAIT_MS);
        if (ready == 0) continue;
        ssize_t length = ready < 0 ? -1 : read(file->descriptor, spool->block, COPY_BYTES);
        if (length == 0) return OK;
        if (length > 0)
            TRY(spool_append(spool, spool->block, (size_t)length, err));
        else if (errno != EINTR && errno != EAGAIN)
            return fail_to_read(file, err);
    }
}

Status input_file_open(Query *query, Arena *arena, const char *path, InputFile **out, Error *err) {
    InputFile *file;
    TRY(ALLOC(arena, file, 1, err));
    file->name = arena_string(arena, path, strlen(path));
    TRY(ARENA_CHECK(arena, file->name, err));
    /* Standard input may be a socket, which cannot be opened by name. Without O_NONBLOCK, opening
     * a named pipe would wait for its writer, past any cancel. */
    file->descriptor = strcmp(path, "/dev/stdin") == 0
                           ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                           : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (file->descriptor < 0) return FAIL_SYSTEM(err, "cannot open %s", path);
    TRY(arena_defer(arena, close_descriptor, &file->descriptor, err));
    struct stat status;
    if (fstat(file->descriptor, &status) != 0) return fail_to_read(file, err);
    file->size = (uint64_t)status.st_size;
    *out = file;
    if (S_ISREG(status.st_mode)) return OK;
    return replace_with_spool(query, file, copy_stream, NULL, err);
}

Status input_file_fail_changed(const InputFile *file, Error *err) {
    return FAIL(err, STATE_IO, "%s changed while it was being read", file->name);
}

Status input_file_read(const InputFile *file, uint64_t offset, void *out, size_t length,
                       Error *err) {
    for (size_t done = 0; done < length;) {
        ssize_t result =
            pread(file->descriptor, (char *)out + done, length - done, (off_t)(offset + done));
        if (result == 0) return input_file_fail_changed(file, err);
        if (result < 0 && errno != EINTR) return fail_to_read(file, err);
        done += (size_t)MAX(result, 0);
    }
    return OK;
}

uint64_t input_file_line(const InputFile *file, uint64_t offset) {
    enum { STEP_BYTES = 16 << 10, RUN_BYTES = 128 };
    char block[1 + STEP_BYTES] = {0}; /* starts with the byte before */
    uint64_t line = 1;
    Error ignored;
    for (uint64_t at = 0; at < offset; at += STEP_BYTES) {
        size_t length = MIN(offset - at, STEP_BYTES);
        block[0] = block[STEP_BYTES];
        memset(block + 1 + length, 0, STEP_BYTES - length);
        if (input_file_read(file, at, block + 1, length, &ignored) != OK) break;
        /* Short runs of fixed length, counted in a byte, become vector code. */
        for (const char *run = block + 1; run <= block + length; run += RUN_BYTES) {
            uint8_t count = 0;
            for (int i = 0; i < RUN_BYTES; i++)
                count += (run[i] == '\r') | ((run[i] == '\n') & (run[i - 1] != '\r'));
            line += count;
        }
    }
    return line;
}

typedef struct {
    iconv_t converter;
    const char *encoding;
} Conversion;

static Status fail_to_convert(Spool *spool, const InputFile *file, const char *encoding,
                              Error *err) {
    TRY(output_file_commit(spool->output, err));
    InputFile converted = {file->name, spool->descriptor, spool->size};
    return FAIL(err, STATE_BAD_ENCODING, "%s line %" PRIu64 ": the text is not valid %s",
                file->name, input_file_line(&converted, spool->size), encoding);
}

static Status copy_converted(Spool *spool, const InputFile *file, void *argument, Error *err) {
    enum { INPUT_BYTES = COPY_BYTES / 4 };
    const Conversion *conversion = argument;
    char *const output = spool->block + INPUT_BYTES;
    for (uint64_t offset = 0; offset < file->size;) {
        TRY(query_check_running(spool->query, err));
        char *in = spool->block, *out = output;
        size_t in_bytes = MIN(file->size - offset, INPUT_BYTES), room = COPY_BYTES - INPUT_BYTES;
        TRY(input_file_read(file, offset, in, in_bytes, err));
        /* Whatever stops it early shows again at the start of the next round, if it is a fault. */
        (void)iconv(conversion->converter, &in, &in_bytes, &out, &room);
        if (in == spool->block) return fail_to_convert(spool, file, conversion->encoding, err);
        TRY(spool_append(spool, output, (size_t)(out - output), err));
        offset += (uint64_t)(in - spool->block);
    }
    return OK;
}

Status input_file_convert(Query *query, InputFile *file, const char *encoding, Error *err) {
    if (strcasecmp(encoding, "utf-8") == 0 || strcasecmp(encoding, "utf8") == 0) return OK;
    Conversion conversion = {iconv_open("UTF-8", encoding), encoding};
    if ((intptr_t)conversion.converter == -1) {
        error_fill(err, STATE_BAD_ARGUMENT, "there is no encoding \"%s\"", encoding);
        return FAIL_HINT(err, "`iconv -l` lists them.");
    }
    Status status = replace_with_spool(query, file, copy_converted, &conversion, err);
    iconv_close(conversion.converter);
    return status;
}
