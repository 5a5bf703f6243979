/* session.h: the conversation with a client that has logged in. */
#pragma once
#include "wire/login.h"
#include "wire/prepared.h"

/* Serves the client until it leaves. A failure is one that ends the connection, and has not been
 * sent. The connection's transaction may be left open. */
tenon_status session_run(Channel *channel, tenon_connection *connection, CancelKey key,
                         tenon_error *error);

/* ---- For the handlers of messages ---- */

enum { REPORTED_SETTING_COUNT = 13, TAG_BYTES = 64 };

typedef struct {
    Channel *channel;
    tenon_connection *connection;
    Names names;
    const char *sql; /* the text that a failure's position counts in, or NULL */
    Bytes scratch;
    Bytes reported[REPORTED_SETTING_COUNT];
    bool skips_to_sync;
} Session;

/* Sends the error, and fails the transaction. */
void session_fail(Session *session, const tenon_error *error);
/* Ends the implicit transaction, if there is one. */
tenon_status session_commit(Session *session, tenon_error *error);

/* In query.c. */

/* Whether the statement's rows go out as DataRow messages. Accepts NULL. */
bool statement_gives_rows(const tenon_statement *statement);
/* Executes it, with whatever that needs of the client or of the session. */
tenon_status statement_start(Session *session, tenon_statement *statement, tenon_result **out,
                             tenon_error *error);
/* Sends up to `*budget` rows, and counts them off; a COPY sends all, and leaves the budget. */
tenon_status statement_send(Session *session, const tenon_statement *statement,
                            tenon_result *result, Formats formats, uint64_t *budget,
                            tenon_error *error);
/* Closes the result. If its statement ended a transaction, all portals go too. */
void statement_finish(Session *session, tenon_result *result, char tag[TAG_BYTES]);
void statement_send_tag(Session *session, const char *tag);

tenon_status handle_query(Session *session, Fields body, tenon_error *error);

/* In extended.c. */
tenon_status handle_parse(Session *session, Fields body, tenon_error *error);
tenon_status handle_bind(Session *session, Fields body, tenon_error *error);
tenon_status handle_describe(Session *session, Fields body, tenon_error *error);
tenon_status handle_execute(Session *session, Fields body, tenon_error *error);
tenon_status handle_close(Session *session, Fields body, tenon_error *error);
