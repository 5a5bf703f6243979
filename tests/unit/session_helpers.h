/* session_helpers.h: running SQL in tests of several connections. Nothing here asserts, so any
 * thread or child process may call it. */
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tenon.h"

/* Rows as `1,x;2,y`, or `none`; a command's tag; or `!` and the SQLSTATE. Long ones are cut. */
typedef struct {
    char text[8192];
    tenon_error error;
} Answer;

static inline void answer_add(Answer *answer, const char *separator, const char *text) {
    size_t length = strlen(answer->text);
    snprintf(answer->text + length, sizeof answer->text - length, "%s%s", separator,
             text ? text : "");
}

static inline Answer answer_of(tenon_statement *statement) {
    Answer answer = {0};
    tenon_result *result = NULL;
    size_t count = 1, total = 0;
    bool failed = tenon_execute(statement, TENON_TYPED, &result, &answer.error);
    while (!failed && count) {
        failed = tenon_next(result, &count, &answer.error);
        for (size_t row = 0; row < count; row++, total++) {
            for (int column = 0; column < tenon_column_count(result); column++) {
                const char *text;
                failed |= tenon_text(result, column, row, &text, NULL, &answer.error);
                answer_add(&answer, column ? "," : total ? ";" : "", text);
            }
        }
    }
    if (failed) answer.text[0] = '\0';
    if (failed || !total)
        answer_add(&answer, failed ? "!" : "",
                   failed                       ? answer.error.state
                   : tenon_column_count(result) ? "none"
                                                : tenon_tag(result));
    tenon_close_result(result);
    return answer;
}

static inline Answer ask(tenon_connection *connection, const char *sql) {
    Answer answer = {0};
    tenon_statement *statement;
    if (tenon_prepare(connection, sql, strlen(sql), &statement, NULL, &answer.error) == TENON_OK)
        answer = answer_of(statement);
    else
        answer_add(&answer, "!", answer.error.state);
    tenon_close_statement(statement);
    return answer;
}

static inline bool answer_failed(const Answer *answer) { return answer->text[0] == '!'; }

/* For the test's own thread. */
#define EXPECT(connection, sql, wanted)                                                            \
    do {                                                                                           \
        Answer got_ = ask(connection, sql);                                                        \
        if (strcmp(got_.text, wanted) != 0)                                                        \
            fail_msg("%s gave %s %s", sql, got_.text, got_.error.message);                         \
    } while (0)

/* A path in a new folder under $TMPDIR. */
typedef struct {
    char folder[512], path[528];
} TestFile;

static inline bool test_file_create(TestFile *file) {
    const char *parent = getenv("TMPDIR");
    snprintf(file->folder, sizeof file->folder, "%s/tenon-test-XXXXXX", parent ? parent : "/tmp");
    bool made = mkdtemp(file->folder) != NULL;
    snprintf(file->path, sizeof file->path, "%s/test.db", file->folder);
    return made;
}

/* Fails if anything else was left beside it. */
static inline bool test_file_remove(const TestFile *file) {
    return remove(file->path) == 0 && remove(file->folder) == 0;
}
