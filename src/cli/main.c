/* The tenon command. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/helper.h"
#include "cli/shell.h"
#include "cli/signals.h"

/* Giving memory back and stopping threads only delays the exit, unless a leak checker looks on. */
#ifdef __SANITIZE_ADDRESS__
enum { CLEANS_UP = true };
#else
enum { CLEANS_UP = false };
#endif

/* The text is the caller's to free. SQL holds no zero byte, so reading up to one reads it all, and
 * stops early in a binary file given by mistake. */
static char *read_script(const char *path, size_t *length) {
    FILE *file = path ? fopen(path, "r") : stdin;
    const char *name = path ? path : "standard input";
    char *text = NULL;
    size_t capacity = 0;
    ssize_t count = file ? getdelim(&text, &capacity, '\0', file) : -1;
    if (!file || (count < 0 && !feof(file)))
        exit_wrong_call("cannot read the script %s: %s", name, strerror(errno));
    if (count > 0 && text[count - 1] == '\0')
        exit_wrong_call("%s is not a SQL script: it holds a zero byte", name);
    if (path) fclose(file);
    *length = count > 0 ? (size_t)count : 0;
    return text;
}

static bool run_file(const Session *session, const char *path) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (path && strcmp(path, "-") == 0) path = NULL;
    size_t length;
    char *text = read_script(path, &length);
    size_t skip = length >= 3 && memcmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
    bool done = session_run(session, &(Script){path, length ? text + skip : "", length - skip});
    free(text);
    return done;
}

static void apply_settings(tenon_connection *connection, const Assignments *settings) {
    for (int i = 0; i < settings->count; i++) {
        tenon_error error;
        if (tenon_set(connection, settings->items[i].name, settings->items[i].value, &error) ==
            TENON_OK)
            continue;
        message_print_error(&error, NULL, 0, -1);
        _exit(EXIT_WRONG_CALL);
    }
}

static void print_warning(void *context, const char *severity, const tenon_error *notice) {
    (void)context;
    if (strcmp(severity, "WARNING") == 0) fprintf(stderr, "warning: %s\n", notice->message);
}

static bool run(const Session *session) {
    const Options *options = session->options;
    bool in_shell =
        !options->subcommand && !options->sql && !options->script_path && isatty(STDIN_FILENO);
    if (in_shell && options->output_path) exit_wrong_call("-o needs -c SQL or a script");
    if (in_shell && !options->quiet) tenon_set(session->connection, "timing", "on", NULL);
    if (!options->quiet) tenon_on_notice(session->connection, print_warning, NULL);
    apply_settings(session->connection, &options->settings);
    signals_install(session->connection, in_shell);
    if (options->subcommand) return options->subcommand->run(session);
    if (in_shell) return shell_run(session);
    if (!options->sql) return run_file(session, options->script_path);
    return session_run(session, &(Script){.text = options->sql, .length = strlen(options->sql)});
}

int main(int argc, char **argv) {
    setvbuf(stderr, NULL, _IOLBF, 0);
    helper_take_over(argc, argv);
    Options options;
    options_parse(argc, argv, &options);
    Session session = {.options = &options};
    tenon_database *database;
    tenon_error error;
    tenon_status opened = options.database_path
                              ? tenon_open_file(options.database_path, &database, &error)
                              : tenon_open(&database, &error);
    if (opened != TENON_OK || tenon_connect(database, &session.connection, &error) != TENON_OK) {
        message_print_error(&error, NULL, 0, -1);
        _exit(EXIT_FAILED);
    }
    int status = run(&session) ? EXIT_DONE : EXIT_FAILED;
    if (status == EXIT_DONE && tenon_transaction(session.connection) != TENON_IDLE)
        fputs("warning: the open transaction was rolled back; end it with COMMIT\n", stderr);
    fflush(NULL);
    if (!CLEANS_UP) _exit(status);
    tenon_disconnect(session.connection);
    tenon_close(database);
    options_free(&options);
    return status;
}
