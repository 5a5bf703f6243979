#include "cli/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "cli/display.h"

enum { TICK_NS = 100000000, TICKS_PER_SECOND = 10, SILENT_TICKS = 5 };
enum { BAR_WIDTH = 40, TEXT_WIDTH = 20, MARKER_WIDTH = 3 };

/* With no figure to show, a marker travels along the bar. */
static void draw(double fraction, long ticks) {
    int width = display_columns(STDERR_FILENO) - TEXT_WIDTH;
    if (width > BAR_WIDTH) width = BAR_WIDTH;
    if (width <= MARKER_WIDTH) return;
    int first = fraction < 0 ? (int)(ticks % (width - MARKER_WIDTH + 1)) : 0;
    int end = fraction < 0 ? first + MARKER_WIDTH : (int)(fraction * width);
    char bar[BAR_WIDTH], percent[16] = "";
    for (int i = 0; i < width; i++) bar[i] = i >= first && i < end ? '#' : '.';
    if (fraction >= 0) snprintf(percent, sizeof percent, "%d%%", (int)(fraction * 100));
    fprintf(stderr, "\r[%.*s] %4s %.1f s\033[K", width, bar, percent,
            (double)ticks / TICKS_PER_SECOND);
    fflush(stderr);
}

static void *watch(void *argument) {
    Progress *progress = argument;
    struct timespec due;
    long ticks = 0;
    clock_gettime(CLOCK_MONOTONIC, &due);
    pthread_mutex_lock(&progress->lock);
    while (!progress->stopping) {
        if (ticks >= SILENT_TICKS) draw(tenon_progress(progress->connection), ticks);
        due.tv_nsec += TICK_NS;
        due.tv_sec += due.tv_nsec / 1000000000;
        due.tv_nsec %= 1000000000;
        while (!progress->stopping && pthread_cond_clockwait(&progress->stopped, &progress->lock,
                                                             CLOCK_MONOTONIC, &due) == 0)
            continue;
        ticks++;
    }
    pthread_mutex_unlock(&progress->lock);
    if (ticks > SILENT_TICKS) fputs("\r\033[K", stderr);
    fflush(stderr);
    return NULL;
}

void progress_start(Progress *progress, tenon_connection *connection) {
    *progress = (Progress){.connection = connection,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .stopped = PTHREAD_COND_INITIALIZER};
    progress->started = pthread_create(&progress->thread, NULL, watch, progress) == 0;
}

void progress_stop(Progress *progress) {
    if (!progress->started) return;
    pthread_mutex_lock(&progress->lock);
    progress->stopping = true;
    pthread_cond_signal(&progress->stopped);
    pthread_mutex_unlock(&progress->lock);
    pthread_join(progress->thread, NULL);
    progress->started = false;
}
