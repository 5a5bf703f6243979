/* store.h: a database's tables, indexes and views: snapshots to read, transactions to write.
 *
 * A snapshot is the state after one commit. It keeps everything in it alive, so a reader never
 * waits and never sees a later change, not even a DROP. Transactions take turns, and collect their
 * changes aside until they commit. Every function is thread-safe, but a transaction stays on the
 * thread that began it. */
#pragma once
#include "store/directory.h"
#include "store/tree_file.h"

typedef struct Store Store;

/* The store lives in `arena`. Its file is made when the first row is stored. */
MUST_CHECK Status store_create(Arena *arena, Store **out, Error *err);
/* A new identity for a connection. */
OwnerId store_new_owner(Store *store);

typedef struct {
    Directory *directory;
    TreeVersion *trees;
} Snapshot;

/* The latest state. It lives in `arena`. */
MUST_CHECK Status store_snapshot(Store *store, Arena *arena, const Snapshot **out, Error *err);

/* Holds the summary of each stored table, under the id of the table's tree; see summary.h. */
enum { SUMMARY_TREE = 0 };

typedef struct {
    Store *store;
    Query *query;
    Snapshot state; /* the latest trees, and the directory as this transaction has changed it */
    WriteSet writes;
    bool open;
} Transaction;

/* Waits for its turn. Unless it has committed, the transaction is undone with the query's arena. */
MUST_CHECK Status transaction_begin(Store *store, Query *query, Transaction **out, Error *err);
MUST_CHECK Status transaction_commit(Transaction *transaction, Error *err);

/* The run's entries must live as long as the query's arena. */
MUST_CHECK Status transaction_write(Transaction *transaction, WriteRun run, Error *err);

/* Gives `object` a tree and makes it known. Its owner having the name already is an error. */
MUST_CHECK Status transaction_add(Transaction *transaction, Object *object, Error *err);
/* Puts `object` in the place of `old`, whose tree it takes over. */
MUST_CHECK Status transaction_replace(Transaction *transaction, const Object *old, Object *object,
                                      Error *err);
/* Forgets the object. Its contents are the caller's to clear; see table_change.h. */
MUST_CHECK Status transaction_remove(Transaction *transaction, const Object *object, Error *err);
