/* commands.h: what each kind of statement does.
 *
 * A command is done by the time its function returns. A statement that gives rows sets the run's
 * columns, and leaves the rows to be taken. */
#pragma once
#include "api/run.h"

/* Any statement. */
MUST_CHECK Status command_start(Run *run, const AstStatement *ast, Error *err);

/* In define.c. */
MUST_CHECK Status command_create_table(Run *run, const AstCreate *create, Error *err);
MUST_CHECK Status command_create_view(Run *run, const AstCreate *create, Error *err);
MUST_CHECK Status command_create_index(Run *run, const AstCreate *create, Error *err);
MUST_CHECK Status command_drop(Run *run, const AstStatement *ast, Error *err);
/* Drops everything temporary that the run's connection has. */
MUST_CHECK Status command_drop_temporary(Run *run, Error *err);

/* The table that `name` means in `directory`; a view or an index is an error. */
MUST_CHECK Status find_table(const Run *run, const Directory *directory, AstName name,
                             const Object **out, Error *err);

/* In insert.c. */

typedef struct {
    const Object *table;
    /* All its columns, those that the statement names first. An id is a position in the table. */
    Schema columns;
    int named_count;
} InsertTarget;

MUST_CHECK Status insert_target(Run *run, AstName table, AstNames names, InsertTarget *out,
                                Error *err);
/* Inserts the rows of `query`, whose columns are converted to the target's. */
MUST_CHECK Status insert_query(Run *run, const InsertTarget *target, const AstQuery *query,
                               Error *err);
MUST_CHECK Status command_insert(Run *run, const AstStatement *ast, Error *err);

/* In copy.c. */
MUST_CHECK Status command_copy(Run *run, const AstCopy *copy, Error *err);
/* Decides the format, if neither the statement nor `*options` has, and sets its options. */
MUST_CHECK Status copy_options(const AstCopy *copy, const char *path, FileOptions *options,
                               Error *err);
