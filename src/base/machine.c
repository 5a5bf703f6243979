#include "base/machine.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* Reads the numbers that start a control group's file; those absent, or "max", become 0. */
static void read_limits(const char *path, long long numbers[2]) {
    char text[64] = "";
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        if (read(descriptor, text, sizeof text - 1) < 0) text[0] = '\0';
        close(descriptor);
    }
    char *rest;
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

int machine_processors(void) {
    cpu_set_t allowed;
    long long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                          ? CPU_COUNT(&allowed)
                          : sysconf(_SC_NPROCESSORS_ONLN);
    long long quota[2];
    read_limits("/sys/fs/cgroup/cpu.max", quota);
    if (quota[0] > 0 && quota[1] > 0) count = MIN(count, (quota[0] + quota[1] - 1) / quota[1]);
    return (int)MAX(count, 1);
}

size_t machine_memory_bytes(void) {
    static const char *const limit_files[] = {"/sys/fs/cgroup/memory.max",
                                              "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    size_t bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < COUNT_OF(limit_files); i++) {
        long long limit[2];
        read_limits(limit_files[i], limit);
        if (limit[0] > 0) bytes = MIN(bytes, (size_t)limit[0]);
    }
    return bytes;
}
