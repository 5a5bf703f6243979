/* locks.h: who holds which objects, rows and unique keys, and who waits for whom.
 *
 * Readers take no locks. Row locks are bits, 256 rows to an entry, so locking a whole table costs a
 * third of a byte per row. Unique keys need no entries: a key is locked while it is in the write
 * set that a transaction shows to the others.
 *
 * A locker belongs to one connection, and is used by its calling thread. A wait ends with the
 * lock, the locker's time limit (55P03), the query's cancellation or deadline (57014), or at once
 * if it would close a cycle (40P01). */
#pragma once
#include <limits.h>

#include "store/lock_request.h"
#include "store/object.h"
#include "store/write_set.h"

typedef struct LockTable LockTable;
typedef struct Locker Locker;

/* Both live in `arena`. The table must outlive its lockers. */
MUST_CHECK Status lock_table_create(Arena *arena, LockTable **out, Error *err);
MUST_CHECK Status locker_create(Arena *arena, LockTable *table, OwnerId session, Locker **out,
                                Error *err);
/* The longest that one wait may take; 0 for no limit. */
void locker_set_timeout(Locker *locker, uint64_t timeout_ms);

/* Locks the object's name: shared to change its rows, exclusively to make, alter or drop it. A
 * temporary object needs no lock, and gets none. */
MUST_CHECK Status lock_object(Locker *locker, Query *query, const Object *object, LockMode mode,
                              Error *err);

typedef struct {
    const int64_t *row_ids;
    uint32_t *rows; /* positions in `row_ids`: the candidates, and afterwards those locked */
    uint32_t count; /* likewise */
    uint32_t wanted;
    uint32_t tried; /* afterwards: how many of the candidates were locked or skipped */
} RowLocking;

/* Locks candidates in order until it has `wanted` of them. */
MUST_CHECK Status lock_rows(Locker *locker, Query *query, const Object *table, LockRequest request,
                            RowLocking *locking, Error *err);

/* Whether another transaction's write set has a key that the caller wants. */
typedef bool KeyTest(const void *context, const WriteSet *other);

/* Waits until `test` holds for no other transaction, and at that moment shows them `writes`. */
MUST_CHECK Status lock_keys(Locker *locker, Query *query, const Object *table, KeyTest *test,
                            const void *context, const WriteSet *writes, Error *err);

/* Starts a new level, and returns it. */
unsigned locker_open_level(Locker *locker);
/* Gives up what was locked at `level` or later, and all keys that are not in `writes`. Level 0 is
 * everything, and KEEP_LOCKS is past every level. */
#define KEEP_LOCKS UINT_MAX
void locker_release(Locker *locker, unsigned level, const WriteSet *writes);

/* ---- For reports. Any thread may call these. ---- */

typedef enum { LOCK_ON_OBJECT, LOCK_ON_ROWS, LOCK_ON_KEYS } LockKind;

typedef struct {
    OwnerId session;
    LockKind kind;
    const Object *object; /* lives during the visit */
    LockMode mode;
    uint64_t row_count; /* of LOCK_ON_ROWS */
    OwnerId blocker;    /* if it is waited for rather than held; else 0 */
    uint64_t since_ns;
} LockReport;

typedef Status LockVisitor(void *context, const LockReport *report, Error *err);

/* Visits what a locker holds, summed by object and mode, and then what it waits for. All locking
 * stands still meanwhile. */
MUST_CHECK Status locker_report(Locker *locker, Arena *scratch, LockVisitor *visit, void *context,
                                Error *err);
