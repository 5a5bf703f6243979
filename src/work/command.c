#include "work/command.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "front/clock.h"

enum { GRACE_MS = 2000 }; /* between SIGTERM and SIGKILL */

static void write_field(FILE *file, const char *text) {
    if (*text && !strpbrk(text, ",\"\r\n")) {
        fputs(text, file);
        return;
    }
    putc('"', file);
    for (; *text; putc(*text++, file))
        if (*text == '"') putc('"', file);
    putc('"', file);
}

static void write_csv(FILE *file, const PGresult *rows, int first_column) {
    int column_count = PQnfields(rows);
    for (int row = -1; row < PQntuples(rows); row++) {
        for (int column = first_column; column < column_count; column++) {
            if (row < 0)
                write_field(file, PQfname(rows, column));
            else if (!PQgetisnull(rows, row, column))
                write_field(file, PQgetvalue(rows, row, column));
            putc(column + 1 < column_count ? ',' : '\n', file);
        }
    }
}

/* A file in memory, unlike a pipe, cannot hold us up when the command does not read it. */
static FILE *make_input(const PGresult *rows, int first_column) {
    int descriptor = memfd_create("batch.csv", MFD_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file) {
        if (descriptor >= 0) close(descriptor);
        return NULL;
    }
    write_csv(file, rows, first_column);
    if (fflush(file) == 0 && !ferror(file) && lseek(descriptor, 0, SEEK_SET) == 0) return file;
    fclose(file);
    return NULL;
}

/* In a group of its own, Ctrl-C does not cut a batch short, and a kill reaches its children. */
static int spawn(char *const *command, int input, pid_t *out) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (!failure) failure = posix_spawnp(out, command[0], &actions, &attributes, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

#define OUTCOME(outcome, kind, ...)                                                                \
    ((outcome).end = (kind), snprintf((outcome).cause, sizeof(outcome).cause, __VA_ARGS__))

static CommandOutcome supervise(pid_t child, double timeout_s, int abort) {
    CommandOutcome outcome = {COMMAND_SUCCEEDED, ""};
    struct pollfd watched[] = {{(int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0},
                               {abort, POLLIN, 0}};
    if (watched[0].fd < 0)
        OUTCOME(outcome, COMMAND_UNUSABLE, "cannot watch the command: %s", strerror(errno));
    double deadline = clock_seconds() + timeout_s;
    while (!outcome.end && poll(watched, 2, clock_ms_until(deadline)) < 0) continue;
    if (!watched[0].revents) {
        if (watched[1].revents)
            OUTCOME(outcome, COMMAND_ABORTED, "the command was stopped");
        else if (!outcome.end)
            OUTCOME(outcome, COMMAND_FAILED, "the command took longer than %g s", timeout_s);
        kill(-child, SIGTERM);
        poll(watched, 1, GRACE_MS);
        kill(-child, SIGKILL); /* the group's number stays ours until the wait below */
    }
    if (watched[0].fd >= 0) close(watched[0].fd);
    int status = -1;
    waitpid(child, &status, 0);
    if (outcome.end || status == 0) return outcome;
    if (WIFEXITED(status))
        OUTCOME(outcome, COMMAND_FAILED, "the command exited with %d", WEXITSTATUS(status));
    else
        OUTCOME(outcome, COMMAND_FAILED, "the command was killed by signal %d", WTERMSIG(status));
    return outcome;
}

CommandOutcome command_run(char *const *command, const PGresult *rows, int first_column,
                           double timeout_s, int abort) {
    pid_t child = 0;
    FILE *input = make_input(rows, first_column);
    int failure = input ? spawn(command, fileno(input), &child) : errno;
    if (input) fclose(input);
    if (child > 0 && !failure) return supervise(child, timeout_s, abort);
    CommandOutcome outcome;
    OUTCOME(outcome, failure == EAGAIN || failure == ENOMEM ? COMMAND_FAILED : COMMAND_UNUSABLE,
            "cannot run %.150s: %s", command[0], strerror(failure));
    return outcome;
}
