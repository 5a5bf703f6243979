/* session.h: runs scripts, and shows their results and errors as the options ask. */
#pragma once
#include "cli/message.h"
#include "cli/options.h"

struct Session {
    const Options *options;
    tenon_connection *connection;
};

/* Stops at the first error, which it prints. Returns whether there was none. */
bool session_run(const Session *session, const Script *script);
