/* lock_request.h: how a lock is asked for. */
#pragma once
#include "base/base.h"

typedef enum { LOCK_SHARED, LOCK_EXCLUSIVE } LockMode;

typedef struct {
    LockMode mode;
    enum { LOCK_WAIT, LOCK_NOWAIT, LOCK_SKIP } policy;
    uint64_t wait_ms; /* of WAIT n, in the place of the locker's limit; else 0 */
    bool only_looks;  /* of rows: nothing is locked or waited for, but LOCK_SKIP still skips */
} LockRequest;
