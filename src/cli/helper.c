#include "cli/helper.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "front/exit.h"

static bool is_helper(const char *word) {
    static const char *const names[] = {TENON_HELPER_NAMES};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(names[i], word) == 0) return true;
    return false;
}

void helper_take_over(int argc, char **argv) {
    static const char *const folders[] = {".", TENON_HELPER_FOLDER};
    if (argc < 2 || !is_helper(argv[1])) return;
    char home[PATH_MAX] = "", path[2 * PATH_MAX], title[64];
    if (readlink("/proc/self/exe", home, sizeof home - 1) <= 0)
        exit_failed("cannot tell where tenon is installed: %s", strerror(errno));
    *strrchr(home, '/') = '\0';
    const char *name = argv[1];
    snprintf(title, sizeof title, "tenon %s", name);
    argv[1] = title;
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        snprintf(path, sizeof path, "%s/%s/tenon-%s", home, folders[i], name);
        execv(path, argv + 1);
        if (errno != ENOENT) break;
    }
    exit_failed("cannot start %s: %s", path, strerror(errno));
}
