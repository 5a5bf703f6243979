/* transaction.h: one connection's changes and locks, until they are committed or rolled back.
 *
 * Isolation is READ COMMITTED: each statement takes its own snapshot, and a row is read again once
 * it is locked. A connection has one Transaction, which starts afresh each time that it ends, and
 * which only its calling thread uses. Between statements it holds no version of the file, so an
 * idle transaction never keeps space from being reused. */
#pragma once
#include "store/store.h"

/* What FOR UPDATE has done for a connection, over all its transactions. Any thread may read it. */
typedef struct {
    _Atomic uint64_t claims, empty_claims, rows_claimed, rows_skipped;
} ClaimCounts;

/* The value that a connection last drew from a sequence. */
typedef struct {
    TreeId sequence;
    bool drawn;
    int64_t value;
} LastDrawn;

typedef struct Transaction {
    Store *store;
    OwnerId owner;
    Locker *locker;
    bool read_only;
    ClaimCounts counts;
    _Atomic uint64_t committing_since_ns; /* 0 unless it is waiting for its commit */

    Arena *arena; /* is emptied when the transaction ends */
    Changes changes;
    /* The latest directory that was seen, and that with `changes`. NULL while there are none. */
    Directory *base_directory, *own_directory;

    Arena *lasting;
    LIST(LastDrawn *) drawn;
    LastDrawn *latest_drawn; /* may be NULL */
} Transaction;

/* It lives in `arena`, and is rolled back when that ends. */
MUST_CHECK Status transaction_create(Arena *arena, Store *store, Transaction **out, Error *err);

/* The latest commit, with the transaction's changes so far. It lives in `arena`. */
MUST_CHECK Status transaction_snapshot(Transaction *transaction, Arena *arena, const Snapshot **out,
                                       Error *err);

/* Both end the transaction, also on failure, and release its locks. */
MUST_CHECK Status transaction_commit(Transaction *transaction, const char *temp_dir, Error *err);
void transaction_rollback(Transaction *transaction);

/* A point to go back to. */
typedef struct {
    const WriteSet *writes;
    int object_changes;
    unsigned lock_level; /* 0 if going back keeps the locks */
} TransactionMark;

/* The caller must release the mark. With `with_locks`, going back also gives up later locks. */
TransactionMark transaction_mark(Transaction *transaction, bool with_locks);
void transaction_mark_release(TransactionMark *mark);
/* The mark stays good, but later ones do not. */
void transaction_go_back(Transaction *transaction, const TransactionMark *mark);

/* Fails if the transaction is read-only, unless the object is temporary. */
MUST_CHECK Status transaction_lock(Transaction *transaction, Query *query, const Object *object,
                                   LockMode mode, Error *err);

/* Changes to the directory, for which the caller holds the object's exclusive lock. */

/* Gives `object` a tree and makes it known. */
MUST_CHECK Status transaction_add(Transaction *transaction, Object *object, Error *err);
/* Puts `object` in the place of `old`, whose tree it takes over. */
MUST_CHECK Status transaction_replace(Transaction *transaction, const Object *old, Object *object,
                                      Error *err);
/* Forgets the object and its contents. */
MUST_CHECK Status transaction_remove(Transaction *transaction, const Object *object, Error *err);

/* Notes that the commit must save the sequence's state, if `changes_it`. Gives what the connection
 * last drew from it, which lives as long as the connection. */
MUST_CHECK Status transaction_use_sequence(Transaction *transaction, const Object *sequence,
                                           bool changes_it, LastDrawn **out, Error *err);
