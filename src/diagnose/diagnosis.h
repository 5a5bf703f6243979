/* diagnosis.h: why a query gives too many rows or too few, or is slow.
 *
 * Each join is counted as it was written, by further queries that only read. They belong to the
 * statement that asked, so they see one snapshot, take its binds and stop when it is canceled. */
#pragma once
#include "base/buffer.h"
#include "diagnose/measure.h"
#include "plan/planner.h"

typedef LIST(const char *) Strings;

/* One input of a join. */
typedef struct {
    const char *name;
    Count rows, matched; /* `matched` have a partner */
    Count lost_keys;     /* the different keys of the other rows, a NULL counting as one */
} CountedSide;

typedef struct {
    const char *condition;
    uint64_t pairs;
} CountedBranch;

typedef struct {
    const char *key;
    uint64_t rows[2]; /* by Side */
} CountedKey;

/* A join as written, or an IN or EXISTS. */
typedef struct {
    int number;            /* from 1 */
    const char *kind;      /* such as "LEFT JOIN" or "NOT IN" */
    const char *place;     /* such as "WITH revenue"; empty in the statement's own query */
    const char *condition; /* empty if there is none */
    CountedSide sides[2];
    Count pairs, rows;
    const char *relationship; /* "1:1", "N:1", "1:N" or "N:M"; NULL if unknown */
    LIST(CountedKey) worst_keys;
    LIST(CountedBranch) branches; /* of an OR */
    uint64_t shared_pairs;        /* those in several branches */
    const char *omission;         /* why counts are missing; NULL if none is */
} CountedJoin;

typedef enum { TOO_MANY, TOO_FEW, TOO_SLOW } Symptom;

typedef struct {
    const char *kind; /* its name in docs/findings.md */
    Symptom symptom;
    bool is_doubtful; /* queries often mean to do this */
    int join;         /* a CountedJoin.number, or 0 */
    const char *summary;
    Strings evidence;
    Strings columns; /* those that the fix names */
    const char *fix;
    const char *fix_sql; /* what to write, or NULL */
    /* What the fix changes, such as "rows", and the figure without it and with it. */
    const char *unit;
    const char *before, *after; /* numbers, as SQL spells them */
    double weight;              /* how far apart they are, as a ratio */
} Finding;

typedef struct {
    const char *sql;
    LIST(CountedJoin *) joins;
    LIST(Finding) findings; /* the gravest first */
    Strings notes;
    bool has_run;
    RunFigures run;
    int query_count;
    uint64_t query_ns; /* the run, and the first planning, which finds the types of text files */
    uint64_t elapsed_ns;
} Diagnosis;

typedef struct {
    const AstQuery *query;
    const char *const *parameters; /* the names of the request's binds */
    bool full;                     /* count everything, however long it takes */
} DiagnosisRequest;

/* Fails if the query cannot be planned; one that fails as it runs is still diagnosed. `*out` lives
 * in the query's arena. */
MUST_CHECK Status diagnose(Query *query, const PlanRequest *planning,
                           const DiagnosisRequest *request, Diagnosis *out, Error *err);

typedef enum { DIAGNOSIS_TEXT, DIAGNOSIS_JSON, DIAGNOSIS_HTML } DiagnosisFormat;

/* Appends lines, each ended by a line feed. */
MUST_CHECK Status diagnosis_write(Arena *scratch, const Diagnosis *diagnosis,
                                  DiagnosisFormat format, Buffer *out, Error *err);
