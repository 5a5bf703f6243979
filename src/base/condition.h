/* condition.h: waits with a time limit, which is by clock_ns. They may end early for no reason. */
#pragma once
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/base.h"

static inline struct timespec timespec_of(uint64_t time_ns) {
    return (struct timespec){(time_t)(time_ns / 1000000000), (long)(time_ns % 1000000000)};
}

static inline void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                        uint64_t deadline_ns) {
    struct timespec deadline = timespec_of(deadline_ns);
    pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &deadline);
}

/* Sleeps if `*word` is 0. Unlike with a condition, the woken thread needs no mutex, so many can be
 * woken at once. A deadline of 0 is none. */
static inline void word_wait_until(atomic_int *word, uint64_t deadline_ns) {
    struct timespec deadline = timespec_of(deadline_ns);
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, 0, deadline_ns ? &deadline : NULL, NULL,
            FUTEX_BITSET_MATCH_ANY);
}

/* The word may cease to exist as soon as it has the value. */
static inline void word_set_and_wake(atomic_int *word, int value) {
    *word = value;
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}
