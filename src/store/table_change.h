/* table_change.h: changes to whole objects, with all that depends on them.
 *
 * The caller holds the exclusive lock of the object, or of an index's table. */
#pragma once
#include "store/transaction.h"

/* Drops any object with its contents; a table, with its indexes and sequences. */
MUST_CHECK Status object_drop(Transaction *transaction, Query *query, const Object *object,
                              Error *err);

/* Puts the new, empty table `fresh` in the place of `old`, with copies of its indexes. It has at
 * least the columns of `old`. */
MUST_CHECK Status table_renew(Transaction *transaction, Query *query, const Object *old,
                              Object *fresh, Error *err);
MUST_CHECK Status table_truncate(Transaction *transaction, Query *query, const Object *table,
                                 bool restart_sequences, Error *err);

/* Replaces a columnar table by one that stores the same rows. */
MUST_CHECK Status table_leave_columns(Transaction *transaction, Query *query, const Object *table,
                                      Error *err);
