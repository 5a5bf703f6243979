/* progress.h: a bar on standard error for a statement that takes long. */
#pragma once
#include <pthread.h>

#include "tenon.h"

/* Zeroed, it shows nothing. */
typedef struct {
    tenon_connection *connection;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool started, stopping;
} Progress;

/* The bar appears after half a second; if its thread cannot start, never. */
void progress_start(Progress *progress, tenon_connection *connection);
/* Erases the bar. */
void progress_stop(Progress *progress);
