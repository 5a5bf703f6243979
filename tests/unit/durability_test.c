/* A database file under load: many claimers, kill -9, and a full disk.
 *
 * TENON_JOBS and TENON_KILLS make the first two longer. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session_helpers.h"

#include <cmocka.h>

enum { WORKERS = 32, PRODUCERS = 2, PRODUCED_AT_ONCE = 50 };

#define CLAIM(limit)                                                                               \
    "WITH claimed AS (SELECT id FROM jobs WHERE state = 'ready' ORDER BY id LIMIT " #limit         \
    " FOR UPDATE SKIP LOCKED) UPDATE jobs SET state = 'done', claims = claims + 1 FROM claimed "   \
    "WHERE jobs.id = claimed.id RETURNING jobs.id"

typedef struct {
    TestFile file;
    tenon_database *database;
    tenon_connection *connection;
} Fixture;

static bool open_database(Fixture *f) {
    return !tenon_open_file(f->file.path, &f->database, NULL) &&
           !tenon_connect(f->database, &f->connection, NULL);
}

static void close_database(Fixture *f) {
    tenon_disconnect(f->connection);
    tenon_close(f->database);
    f->connection = NULL;
    f->database = NULL;
}

static int set_up(void **state) {
    Fixture *f = *state = calloc(1, sizeof *f);
    if (!f || !test_file_create(&f->file) || !open_database(f)) return 1;
    EXPECT(f->connection,
           "CREATE TABLE jobs (id bigserial PRIMARY KEY, state text DEFAULT 'ready', claims "
           "integer DEFAULT 0)",
           "CREATE TABLE");
    EXPECT(f->connection, "CREATE INDEX ON jobs (state, id)", "CREATE INDEX");
    return 0;
}

static int tear_down(void **state) {
    Fixture *f = *state;
    close_database(f);
    bool removed = test_file_remove(&f->file);
    free(f);
    return !removed;
}

static long number_from(const char *variable, long fallback) {
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : fallback;
}

static long ask_number(tenon_connection *connection, const char *sql) {
    Answer answer = ask(connection, sql);
    if (answer_failed(&answer)) fail_msg("%s: %s", sql, answer.error.message);
    return strtol(answer.text, NULL, 10);
}

/* A cursor that may stop at any row reads through the index that gives its order. */
static void expect_index_agrees(tenon_connection *connection, const char *table, const char *key) {
    char sql[512];
    snprintf(sql, sizeof sql,
             "WITH a AS (SELECT * FROM %s ORDER BY %s LIMIT 1000000000 FOR SHARE), b AS (TABLE %s) "
             "SELECT count(*) FROM ((TABLE a EXCEPT ALL TABLE b) UNION ALL (TABLE b EXCEPT ALL "
             "TABLE a))",
             table, key, table);
    EXPECT(connection, sql, "0");
    snprintf(sql, sizeof sql, "EXPLAIN SELECT * FROM %s ORDER BY %s LIMIT 1000000000 FOR SHARE",
             table, key);
    assert_non_null(strstr(ask(connection, sql).text, "INDEX RANGE SCAN"));
}

/* ---- Each job is claimed once ---- */

typedef struct {
    tenon_database *database;
    long job_count;
    atomic_long to_produce, done, failures, workers;
    atomic_uchar *claims; /* by id: committed transactions that were given the job */
} Queue;

static void *produce(void *argument) {
    Queue *queue = argument;
    tenon_connection *connection;
    if (tenon_connect(queue->database, &connection, NULL)) abort();
    while (atomic_fetch_sub(&queue->to_produce, PRODUCED_AT_ONCE) > 0)
        queue->failures +=
            strcmp(ask(connection, "INSERT INTO jobs (claims) SELECT 0 FROM generate_series(1, 50)")
                       .text,
                   "INSERT 0 50") != 0;
    tenon_disconnect(connection);
    return NULL;
}

/* Every fifth claim is rolled back. */
static void *work(void *argument) {
    Queue *queue = argument;
    const char *sql = queue->workers++ % 2 ? CLAIM(1) : CLAIM(20);
    tenon_connection *connection;
    tenon_statement *claim;
    if (tenon_connect(queue->database, &connection, NULL) ||
        tenon_prepare(connection, sql, strlen(sql), &claim, NULL, NULL))
        abort();
    for (int turn = 1; queue->done < queue->job_count && !queue->failures; turn++) {
        if (turn % 5 == 0) ask(connection, "BEGIN");
        Answer answer = answer_of(claim);
        queue->failures += answer_failed(&answer);
        if (turn % 5 == 0) {
            ask(connection, "ROLLBACK");
            continue;
        }
        if (strcmp(answer.text, "none") == 0) usleep(1000);
        for (char *at = answer.text; *at >= '1' && *at <= '9'; at += *at == ';') {
            queue->claims[strtol(at, &at, 10)]++;
            queue->done++;
        }
    }
    tenon_close_statement(claim);
    tenon_disconnect(connection);
    return NULL;
}

static void each_job_is_claimed_once(void **state) {
    Fixture *f = *state;
    long count = number_from("TENON_JOBS", 20000) / PRODUCED_AT_ONCE * PRODUCED_AT_ONCE;
    Queue queue = {f->database, count, count, .claims = calloc((size_t)count + 1, 1)};
    pthread_t threads[WORKERS + PRODUCERS];
    for (int i = 0; i < WORKERS + PRODUCERS; i++)
        assert_false(pthread_create(&threads[i], NULL, i < WORKERS ? work : produce, &queue));
    for (int i = 0; i < WORKERS + PRODUCERS; i++) pthread_join(threads[i], NULL);
    assert_int_equal(queue.failures, 0);
    for (long id = 1; id <= count; id++) assert_int_equal(queue.claims[id], 1);
    free(queue.claims);
    assert_int_equal(ask_number(f->connection, "SELECT count(*) FROM jobs WHERE claims = 1"),
                     count);
    expect_index_agrees(f->connection, "jobs", "state, id");
}

static void *count_up(void *database) {
    tenon_connection *connection;
    if (tenon_connect(database, &connection, NULL)) abort();
    for (int i = 0; i < 100; i++) {
        char sql[128];
        snprintf(sql, sizeof sql,
                 "INSERT INTO jobs VALUES (%d, '', 1) ON CONFLICT (id) DO UPDATE SET claims = "
                 "jobs.claims + 1",
                 i / 2);
        ask(connection, sql);
    }
    tenon_disconnect(connection);
    return NULL;
}

static void racing_upserts_all_count(void **state) {
    Fixture *f = *state;
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        assert_false(pthread_create(&threads[i], NULL, count_up, f->database));
    for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
    EXPECT(f->connection, "SELECT count(*), min(claims), max(claims) FROM jobs", "50,16,16");
}

static void an_idle_transaction_does_not_grow_the_file(void **state) {
    Fixture *f = *state;
    tenon_connection *idle;
    struct stat before, after;
    assert_false(tenon_connect(f->database, &idle, NULL));
    EXPECT(f->connection, "INSERT INTO jobs (claims) SELECT 0 FROM generate_series(1, 1000)",
           "INSERT 0 1000");
    EXPECT(idle, "BEGIN", "BEGIN");
    EXPECT(idle, "UPDATE jobs SET claims = -1 WHERE id = 1", "UPDATE 1");
    for (int i = 0; i < 120; i++) {
        if (i == 20) assert_false(stat(f->file.path, &before));
        EXPECT(f->connection, "UPDATE jobs SET claims = claims + 1 WHERE id > 1", "UPDATE 999");
    }
    assert_false(stat(f->file.path, &after));
    assert_int_equal(after.st_size, before.st_size);
    tenon_disconnect(idle);
}

/* ---- kill -9 ---- */

typedef struct {
    tenon_database *database;
    int acknowledgements; /* a pipe */
    bool bulk;
} Load;

/* A transaction adds a job and claims two, and writes both down in `ledger`. The bulk one is too
 * large for one LMDB transaction under the child's memory limit. */
static void *load(void *argument) {
    const Load *own = argument;
    tenon_connection *connection;
    if (tenon_connect(own->database, &connection, NULL)) abort();
    ask(connection, "CREATE TEMP TABLE scratch (a integer PRIMARY KEY)");
    ask(connection, "INSERT INTO scratch VALUES (1)");
    while (own->bulk) {
        Answer answer = ask(connection, "UPDATE bulk SET round = round + 1 RETURNING -round");
        long round = strtol(answer.text, NULL, 10);
        if (answer_failed(&answer) || write(own->acknowledgements, &round, sizeof round) < 0)
            abort();
        usleep(10000);
    }
    for (;;) {
        ask(connection, "BEGIN");
        ask(connection, "WITH c AS (" CLAIM(2) ") INSERT INTO ledger SELECT -id FROM c");
        long id =
            strtol(ask(connection, "INSERT INTO jobs DEFAULT VALUES RETURNING id").text, NULL, 10);
        ask(connection, "INSERT INTO ledger VALUES (lastval())");
        if (strcmp(ask(connection, "COMMIT").text, "COMMIT") != 0 ||
            write(own->acknowledgements, &id, sizeof id) < 0)
            abort();
    }
}

static _Noreturn void run_child(Fixture *f, int acknowledgements, bool with_bulk) {
    if (!open_database(f) || tenon_set(f->connection, "memory_limit", "16MB", NULL)) abort();
    Load small = {f->database, acknowledgements, false},
         bulk = {f->database, acknowledgements, with_bulk};
    pthread_t thread;
    for (int i = 0; i < 4; i++) pthread_create(&thread, NULL, load, &small);
    load(&bulk);
    abort();
}

/* Gives the pipe with the child's acknowledgements, but for the first. */
static int run_and_kill(Fixture *f, int round) {
    int ends[2], status;
    long first;
    assert_false(pipe(ends));
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) run_child(f, ends[1], round % 2);
    close(ends[1]);
    assert_int_equal(read(ends[0], &first, sizeof first), sizeof first);
    usleep((unsigned)(round * 37 % 101) * 1500);
    assert_false(kill(child, SIGKILL));
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    return ends[0];
}

static void expect_whole(tenon_connection *connection, int acknowledgements) {
    for (long number; read(acknowledgements, &number, sizeof number) == sizeof number;) {
        char sql[64];
        snprintf(sql, sizeof sql, "SELECT count(*) FROM ledger WHERE job = %ld", number);
        if (number > 0) EXPECT(connection, sql, "1");
        if (number < 0)
            assert_true(ask_number(connection, "SELECT round FROM bulk LIMIT 1") >= -number);
    }
    close(acknowledgements);
    EXPECT(connection,
           "SELECT count(*) FROM (SELECT id FROM jobs UNION ALL SELECT -id FROM jobs WHERE claims "
           "= 1) j "
           "FULL JOIN ledger ON id = job WHERE id IS NULL OR job IS NULL",
           "0");
    EXPECT(connection, "SELECT count(DISTINCT round), count(*) FROM bulk", "1,20000");
    expect_index_agrees(connection, "jobs", "id");
    expect_index_agrees(connection, "jobs", "state, id");
    expect_index_agrees(connection, "bulk", "round");
}

static void a_kill_loses_no_acknowledged_commit(void **state) {
    Fixture *f = *state;
    EXPECT(f->connection, "CREATE TABLE ledger (job bigint PRIMARY KEY)", "CREATE TABLE");
    EXPECT(f->connection,
           "CREATE TABLE bulk AS SELECT 0 AS round, repeat('x', 150) AS filler FROM "
           "generate_series(1, 20000)",
           "SELECT 20000");
    EXPECT(f->connection, "CREATE INDEX ON bulk (round)", "CREATE INDEX");
    for (int round = 0; round < number_from("TENON_KILLS", 6); round++) {
        close_database(f);
        int acknowledgements = run_and_kill(f, round);
        assert_true(open_database(f));
        expect_whole(f->connection, acknowledgements);
    }
}

/* ---- A full disk ---- */

static void limit_files(rlim_t bytes) {
    struct rlimit limit;
    assert_false(getrlimit(RLIMIT_FSIZE, &limit));
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    assert_false(setrlimit(RLIMIT_FSIZE, &limit));
}

/* The update fails after some of its pieces are in the file, and then inserts fill what is left. */
static void a_full_disk_loses_nothing(void **state) {
    Fixture *f = *state;
    struct stat status;
    EXPECT(f->connection, "SET memory_limit = '16MB'", "SET");
    EXPECT(f->connection,
           "CREATE TABLE bulk AS SELECT 0 AS round, repeat('x', 300) AS filler FROM "
           "generate_series(1, 20000)",
           "SELECT 20000");
    EXPECT(f->connection, "BEGIN", "BEGIN");
    EXPECT(f->connection, "UPDATE bulk SET round = 1", "UPDATE 20000");
    assert_false(stat(f->file.path, &status));
    signal(SIGXFSZ, SIG_IGN);
    limit_files((rlim_t)status.st_size + 2500000);
    EXPECT(f->connection, "COMMIT", "!53100");
    long count = 0;
    Answer answer;
    while (answer =
               ask(f->connection,
                   "INSERT INTO jobs (state) SELECT repeat('y', 200) FROM generate_series(1, 40)"),
           !answer_failed(&answer))
        count += 40;
    assert_string_equal(answer.text, "!53100");
    assert_true(count > 0);
    for (int reopened = 0; reopened < 2; reopened++) {
        EXPECT(f->connection, "SELECT max(round), count(*) FROM bulk", "0,20000");
        assert_int_equal(ask_number(f->connection, "SELECT count(*) FROM jobs WHERE claims = 0"),
                         count);
        expect_index_agrees(f->connection, "jobs", "id");
        close_database(f);
        assert_true(open_database(f));
    }
    limit_files(RLIM_INFINITY);
    EXPECT(f->connection, "UPDATE bulk SET round = 2", "UPDATE 20000");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_job_is_claimed_once),
        TEST(racing_upserts_all_count),
        TEST(an_idle_transaction_does_not_grow_the_file),
        TEST(a_kill_loses_no_acknowledged_commit),
        TEST(a_full_disk_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
