/* table_change.h: changes that keep a table's rows, indexes and summary in step.
 *
 * `table` is as the transaction's directory has it. A transaction makes at most one of these
 * changes to a table that has rows, since they read the file without its write set. */
#pragma once
#include "store/store.h"

/* Appends records made by record_encode, which must live as long as the query's arena. */
MUST_CHECK Status table_insert(Transaction *transaction, const Object *table, Entries rows,
                               Error *err);

/* Adds `index`, whose columns are filled in, with entries for the table's rows. */
MUST_CHECK Status table_add_index(Transaction *transaction, const Object *table, Object *index,
                                  Error *err);

/* Drops any object with its contents, and a table's indexes too. */
MUST_CHECK Status object_drop(Transaction *transaction, const Object *object, Error *err);
