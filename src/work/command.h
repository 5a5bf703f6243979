/* command.h: running the user's command on one batch. */
#pragma once
#include <libpq-fe.h>

typedef enum {
    COMMAND_SUCCEEDED,
    COMMAND_FAILED,
    COMMAND_ABORTED,
    COMMAND_UNUSABLE, /* it could not be started, whatever the batch */
} CommandEnd;

typedef struct {
    CommandEnd end;
    char cause[256]; /* unless it succeeded */
} CommandOutcome;

/* Its standard input is the rows as CSV with a header, from `first_column` on. It and all that it
 * has started are killed after `timeout_s`, or once the descriptor `abort` is readable. */
CommandOutcome command_run(char *const *command, const PGresult *rows, int first_column,
                           double timeout_s, int abort);
