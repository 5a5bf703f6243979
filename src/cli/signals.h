/* signals.h: what Ctrl-C, SIGTERM and a closed pipe do.
 *
 * A signal first cancels the running statement, so that it can remove its unfinished file, and then
 * ends the process as it would have without a handler. In the shell, Ctrl-C only cancels. */
#pragma once
#include "tenon.h"

void signals_install(tenon_connection *connection, bool in_shell);

void signals_begin_statement(void);
/* Does not return if a signal has asked the process to end. Otherwise tells whether Ctrl-C was
 * pressed since the statement began. */
bool signals_end_statement(void);
