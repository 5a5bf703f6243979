/* Runs tests/interleavings.txt, which describes its own format. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <unistd.h>

#include "session_helpers.h"

#include <cmocka.h>

enum { SESSIONS = 3, LINE_BYTES = 1024 };

typedef struct {
    tenon_connection *connection;
    pthread_t thread;
    char sql[LINE_BYTES];
    Answer answer;
    atomic_bool done;
} Session;

typedef struct {
    tenon_database *database;
    Session sessions[SESSIONS];
    tenon_connection *observer;
} Case;

static void open_case(Case *c, const char *path) {
    assert_false(path ? tenon_open_file(path, &c->database, NULL) : tenon_open(&c->database, NULL));
    for (int i = 0; i < SESSIONS; i++)
        assert_false(tenon_connect(c->database, &c->sessions[i].connection, NULL));
    assert_false(tenon_connect(c->database, &c->observer, NULL));
    EXPECT(c->observer, "DROP TABLE IF EXISTS t, u", "DROP TABLE");
    EXPECT(c->observer, "CREATE TABLE t (id integer PRIMARY KEY, v integer, state text)",
           "CREATE TABLE");
    EXPECT(c->observer, "INSERT INTO t SELECT n, 10 * n, 'new' FROM generate_series(1, 6) g (n)",
           "INSERT 0 6");
}

/* Closing a connection must free its locks. */
static void close_case(Case *c) {
    if (!c->database) return;
    for (int i = 0; i < SESSIONS; i++) tenon_disconnect(c->sessions[i].connection);
    EXPECT(c->observer, "SELECT count(*) FROM v$lock", "0");
    tenon_disconnect(c->observer);
    tenon_close(c->database);
}

static void *run_aside(void *argument) {
    Session *session = argument;
    session->answer = ask(session->connection, session->sql);
    session->done = true;
    return NULL;
}

/* Whether the statement comes to wait, rather than to its end. */
static bool start_waiting(Case *c, Session *session, const char *sql) {
    char question[128];
    snprintf(session->sql, sizeof session->sql, "%s", sql);
    snprintf(question, sizeof question,
             "SELECT blocker IS NOT NULL FROM v$session WHERE sid = %lld",
             (long long)tenon_session_id(session->connection));
    session->done = false;
    assert_false(pthread_create(&session->thread, NULL, run_aside, session));
    for (; !session->done; usleep(200))
        if (strcmp(ask(c->observer, question).text, "true") == 0) return true;
    return false;
}

static void run_step(Case *c, char *line, int number) {
    Session *session = &c->sessions[line[0] - 'A'];
    char *sql = line + 2, *arrow = strstr(sql, " => ");
    const char *wanted = arrow ? arrow + 4 : NULL;
    if (arrow) *arrow = '\0';
    if (wanted && strcmp(wanted, "waits") == 0) {
        if (start_waiting(c, session, sql)) return;
        fail_msg("line %d gave %s without waiting", number, session->answer.text);
    }
    if (*sql)
        session->answer = ask(session->connection, sql);
    else
        assert_false(pthread_join(session->thread, NULL));
    const Answer *answer = &session->answer;
    if (wanted ? strcmp(answer->text, wanted) != 0 : answer_failed(answer))
        fail_msg("line %d gave %s %s", number, answer->text, answer->error.message);
}

static void run_script(const char *path) {
    static Case c;
    char line[LINE_BYTES];
    FILE *script = fopen(TESTS_FOLDER "/interleavings.txt", "r");
    assert_non_null(script);
    c.database = NULL;
    for (int number = 1; fgets(line, sizeof line, script); number++) {
        line[strcspn(line, "\n")] = '\0';
        if (line[0] == '=') {
            close_case(&c);
            open_case(&c, path);
        } else if (line[0] && line[0] != '#') {
            run_step(&c, line, number);
        }
    }
    assert_non_null(c.database);
    close_case(&c);
    fclose(script);
}

static void without_a_file(void **state) {
    (void)state;
    run_script(NULL);
}

static void in_a_file(void **state) {
    (void)state;
    TestFile file;
    assert_true(test_file_create(&file));
    run_script(file.path);
    assert_true(test_file_remove(&file));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(without_a_file),
                                       cmocka_unit_test(in_a_file)};
    alarm(120); /* a step that waits unasked would never end */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
