/* A diagnosis beside the locks of another session, which the command cannot arrange. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tenon.h"

#include <cmocka.h>

enum { REPORT_BYTES = 4096 };

static tenon_statement *prepare(tenon_connection *connection, const char *sql) {
    tenon_statement *statement;
    assert_int_equal(tenon_prepare(connection, sql, strlen(sql), &statement, NULL, NULL), TENON_OK);
    return statement;
}

/* Gives the rows that the statement has given or changed. */
static uint64_t run(tenon_connection *connection, const char *sql) {
    tenon_statement *statement = prepare(connection, sql);
    tenon_result *result;
    tenon_error error;
    if (tenon_execute(statement, TENON_TYPED, &result, &error) != TENON_OK)
        fail_msg("%s", error.message);
    for (size_t rows = 1; rows;) assert_int_equal(tenon_next(result, &rows, NULL), TENON_OK);
    uint64_t count = tenon_row_count(result);
    tenon_close_result(result);
    tenon_close_statement(statement);
    return count;
}

static tenon_status diagnose(tenon_statement *statement, char report[REPORT_BYTES],
                             tenon_error *error) {
    tenon_result *result;
    if (tenon_diagnose(statement, TENON_DIAGNOSIS_TEXT, false, &result, error) != TENON_OK)
        return TENON_FAILED;
    size_t rows, used = 0, length;
    tenon_status status = tenon_next(result, &rows, error);
    for (size_t row = 0; row < rows && used < REPORT_BYTES; row++) {
        const char *line = tenon_bytes(result, 0, row, &length);
        used += (size_t)snprintf(report + used, REPORT_BYTES - used, "%.*s\n", (int)length, line);
    }
    tenon_close_result(result);
    return status;
}

static void assert_says(tenon_connection *connection, const char *sql, const char *text) {
    char report[REPORT_BYTES];
    tenon_error error;
    tenon_statement *statement = prepare(connection, sql);
    if (diagnose(statement, report, &error) != TENON_OK) fail_msg("%s", error.message);
    if (!strstr(report, text)) fail_msg("no \"%s\" in:\n%s", text, report);
    tenon_close_statement(statement);
}

static void a_limit_starves_skip_locked(void **state) {
    (void)state;
    static const char *const starved[] = {"SELECT * FROM jobs WHERE id IN (SELECT id FROM jobs "
                                          "ORDER BY id LIMIT 100) FOR UPDATE SKIP LOCKED",
                                          "SELECT * FROM jobs WHERE id IN (SELECT id FROM jobs "
                                          "WHERE ROWNUM <= 100) FOR UPDATE SKIP LOCKED"};
    static const char healthy[] = "SELECT * FROM jobs ORDER BY id LIMIT 100 FOR UPDATE SKIP LOCKED";
    tenon_database *database;
    tenon_connection *worker, *doctor;
    assert_int_equal(tenon_open(&database, NULL), TENON_OK);
    assert_int_equal(tenon_connect(database, &worker, NULL), TENON_OK);
    assert_int_equal(tenon_connect(database, &doctor, NULL), TENON_OK);
    run(worker, "CREATE TABLE jobs (id integer PRIMARY KEY)");
    run(worker, "INSERT INTO jobs SELECT * FROM generate_series(1, 300)");
    run(worker, "BEGIN");
    run(doctor, "BEGIN");
    assert_int_equal(run(worker, healthy), 100);
    for (size_t i = 0; i < sizeof starved / sizeof *starved; i++) {
        assert_says(doctor, starved[i], "100 rows in, 0 out");
        assert_says(doctor, starved[i], "rows: 0 -> 100");
    }
    assert_says(doctor, healthy, "No findings");
    assert_says(doctor, "SELECT * FROM jobs FOR UPDATE", "gives 300 rows");
    assert_int_equal(run(worker, "SELECT * FROM jobs FOR UPDATE NOWAIT"), 300);
    tenon_disconnect(worker);
    tenon_disconnect(doctor);
    tenon_close(database);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_limit_starves_skip_locked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
