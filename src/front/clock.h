/* clock.h: time for deadlines. */
#pragma once
#include <time.h>

/* A monotonic clock. */
static inline double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* For poll: the milliseconds left, rounded up. */
static inline int clock_ms_until(double deadline) {
    double left = deadline - clock_seconds();
    return left > 0 ? (int)(left * 1000) + 1 : 0;
}
