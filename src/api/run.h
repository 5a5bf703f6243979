/* run.h: one execution of one statement: its Query, and the rows that it gives.
 *
 * A run lasts from tenon_execute to tenon_close_result, but works only inside calls on its
 * connection, between run_resume and run_pause. */
#pragma once
#include "api/handles.h"
#include "exec/execution.h"

struct Run {
    Arena *holder; /* outlives the query's arena; keeps the run, its snapshot and its files */
    tenon_connection *connection;
    Query query;
    PlanRequest request;
    unsigned cancel_count;            /* the connection's, when the run began */
    _Atomic(const Profile *) profile; /* for tenon_progress */
    bool plan_only;                   /* under a plain EXPLAIN: a command stops once planned */

    const Plan *plan;     /* NULL if the statement needed none */
    Execution *execution; /* of the plan */
    uint64_t row_count;   /* written, inserted or copied */

    /* The statement's own rows. Unless `listed`, they are the execution's. */
    Schema columns;
    bool listed;
    LIST(const char *) cells; /* text, row by row */
    int next_cell;
};

/* The run is working when this returns. */
MUST_CHECK Status run_begin(tenon_connection *connection, Run **out, Error *err);
void run_pause(Run *run);
void run_resume(Run *run);
/* Accepts NULL. */
void run_end(Run *run);

/* Plans `ast` by the run's request, and sets `plan` and, unless `plan_only`, `execution`. */
MUST_CHECK Status run_plan(Run *run, const AstQuery *ast, Error *err);

/* Makes the run's rows a list, empty so far, with the text columns named. */
MUST_CHECK Status run_list_columns(Run *run, const char *const *names, int count, Error *err);
/* Appends a copy of `text` to the list. */
MUST_CHECK Status run_list_cell(Run *run, const char *text, size_t length, Error *err);

/* Take the run's rows, as execution_next and execution_write do. */
MUST_CHECK Status run_next(Run *run, const Batch **out, Error *err);
MUST_CHECK Status run_write(Run *run, Sink *sink, Error *err);
