/* condition.h: waiting on a condition variable with a time limit. */
#pragma once
#include <pthread.h>
#include <time.h>

#include "base/base.h"

/* As pthread_cond_wait, but no longer than until clock_ns reaches `deadline_ns`. */
static inline void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                        uint64_t deadline_ns) {
    struct timespec deadline = {(time_t)(deadline_ns / 1000000000),
                                (long)(deadline_ns % 1000000000)};
    pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &deadline);
}
