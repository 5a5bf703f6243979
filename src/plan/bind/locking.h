/* locking.h: FOR UPDATE, and the locks of UPDATE and DELETE.
 *
 * A row may have changed by the time that it is locked. So the lock node is given the conditions
 * and computed columns beneath it that read the row, to work out again on its latest version. */
#pragma once
#include "plan/bind/from.h"

/* Notes a scan of a table, which a locking clause may then reach. */
MUST_CHECK Status locking_note_scan(Binder *binder, PlanNode *scan, const Object *table,
                                    Error *err);

/* Puts a lock node for the query's locking clauses on `*node`, which is `from` and the clauses
 * above it. The whole block must be bound. */
MUST_CHECK Status locking_apply(const FromItem *from, const AstQuery *query, PlanNode **node,
                                Error *err);

/* The same for a statement that changes the rows of `scan`. Gives the column of their ids. */
MUST_CHECK Status locking_apply_to_change(Binder *binder, PlanNode *scan, PlanNode **node,
                                          ColumnId *row_id, Error *err);
