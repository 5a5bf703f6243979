#include "wire/password.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "front/exit.h"

enum { RANDOM_BYTES = 16, MAX_PASSWORD_BYTES = 1024 };

static _Noreturn void fail_on(const char *path) {
    exit_failed("cannot use the password file %s: %s", path, strerror(errno));
}

static void create_if_missing(const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0 && errno == EEXIST) return;
    if (file < 0) fail_on(path);
    uint64_t random[RANDOM_BYTES / sizeof(uint64_t)];
    if (getrandom(random, sizeof random, 0) != sizeof random ||
        dprintf(file, "%016jx%016jx\n", (uintmax_t)random[0], (uintmax_t)random[1]) < 0 ||
        fsync(file) != 0 || close(file) != 0) {
        int cause = errno;
        unlink(path);
        errno = cause;
        fail_on(path);
    }
}

static void read_first_line(const char *path, char *line, size_t size) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0) fail_on(path);
    if (status.st_mode & (S_IRWXG | S_IRWXO))
        exit_failed("others may use the password file %s\nhint: chmod 600 makes it private.", path);
    if (status.st_uid != geteuid() && status.st_uid != 0)
        exit_failed("the password file %s belongs to another user", path);
    ssize_t length = read(file, line, size - 1);
    if (length < 0) fail_on(path);
    close(file);
    line[length] = '\0';
    line[strcspn(line, "\r\n")] = '\0';
    if (!*line || strlen(line) > MAX_PASSWORD_BYTES)
        exit_failed("the first line of %s must be a password of 1 to %d bytes", path,
                    MAX_PASSWORD_BYTES);
}

bool password_load(const char *path, ScramSecret *out) {
    char line[MAX_PASSWORD_BYTES + 2];
    const char *given = getenv("TENON_PASSWORD");
    if (given && !*given) exit_wrong_call("TENON_PASSWORD is set, but empty");
    if (!given) {
        create_if_missing(path);
        read_first_line(path, line, sizeof line);
    }
    tenon_error error;
    if (scram_make_secret(given ? given : line, out, &error) != TENON_OK)
        exit_failed("%s", error.message);
    explicit_bzero(line, sizeof line);
    return !given;
}
