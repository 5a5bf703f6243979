#include "api/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/suggest.h"
#include "column/spelling.h"

enum { MAX_THREADS = 1024, MIN_MEMORY_BYTES = 1000000 };

typedef enum {
    BATCH_ROWS_SETTING,
    BUILD_SIDE,
    ISA,
    JOIN_METHOD,
    MEMORY_LIMIT,
    REWRITES,
    TEMP_DIR,
    TEMP_LIMIT,
    THREADS,
    TIMING,
    WORK_AREA_LIMIT,
} Setting;

static const char *const NAMES[] = {
    "batch_rows", "build_side", "isa",     "join_method", "memory_limit",   "rewrites",
    "temp_dir",   "temp_limit", "threads", "timing",      "work_area_limit"};
static const char *const BUILD_SIDES[] = {"auto", "left", "right"};
static const char *const JOIN_METHODS[] = {"auto", "broadcast", "shuffle_hash", "merge"};
static const char *const ISAS[] = {"auto", "baseline", "avx2", "avx512"};

/* Largest first, the decimal unit before the binary one. */
static const struct {
    const char *name;
    uint64_t bytes;
} UNITS[] = {{"TB", 1000000000000},
             {"TiB", UINT64_C(1) << 40},
             {"GB", 1000000000},
             {"GiB", 1 << 30},
             {"MB", 1000000},
             {"MiB", 1 << 20},
             {"kB", 1000},
             {"KiB", 1 << 10},
             {"B", 1}};

const char *settings_name(size_t index) { return index < COUNT_OF(NAMES) ? NAMES[index] : NULL; }

static int find_word(const char *const *words, size_t count, const char *word) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(words[i], word) == 0) return (int)i;
    return -1;
}

static Status find_setting(const char *name, Setting *out, Error *err) {
    int found = find_word(NAMES, COUNT_OF(NAMES), name);
    *out = (Setting)found;
    if (found >= 0) return OK;
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) suggestion_offer(&suggestion, NAMES[i]);
    error_fill(err, STATE_UNKNOWN_OBJECT, "there is no setting \"%s\"", name);
    if (suggestion.nearest) return FAIL_HINT(err, "Did you mean \"%s\"?", suggestion.nearest);
    return FAIL_HINT(err, "SHOW ALL lists the settings.");
}

static Status parse_count(const char *value, int most, int *out, Error *err) {
    int32_t count;
    if (spelling_parse(NULL, type_of(TYPE_INTEGER), value, strlen(value), &count, err) != OK ||
        count < 1 || count > most)
        return FAIL(err, STATE_BAD_ARGUMENT, "expected a whole number from 1 to %d", most);
    *out = count;
    return OK;
}

static Status parse_switch(const char *value, bool *out, Error *err) {
    uint8_t on;
    if (spelling_parse(NULL, type_of(TYPE_BOOLEAN), value, strlen(value), &on, err) != OK)
        return FAIL(err, STATE_BAD_ARGUMENT, "expected on or off");
    *out = on;
    return OK;
}

static Status parse_size(const char *value, size_t *out, Error *err) {
    size_t digits = strspn(value, "0123456789.");
    const char *unit = value + digits + strspn(value + digits, " ");
    double number, bytes = -1;
    if (spelling_parse(NULL, type_of(TYPE_DOUBLE), value, digits, &number, err) == OK)
        for (size_t i = 0; i < COUNT_OF(UNITS); i++)
            if (strcasecmp(*unit ? unit : "B", UNITS[i].name) == 0)
                bytes = number * (double)UNITS[i].bytes + 0.5;
    if (bytes < 0 || bytes >= 0x1p62)
        return FAIL(err, STATE_BAD_ARGUMENT, "expected a size such as 500MB or 4GiB");
    *out = (size_t)bytes;
    return OK;
}

static Status set_isa(Settings *settings, const char *value, Error *err) {
    int word = find_word(ISAS, COUNT_OF(ISAS), value);
    if (word < 0) return FAIL(err, STATE_BAD_ARGUMENT, "expected auto, baseline, avx2 or avx512");
    Isa best = isa_detect(), wanted = word ? (Isa)(word - 1) : best;
    if (wanted > best)
        return FAIL(err, STATE_NOT_SUPPORTED, "this processor goes only as far as %s",
                    ISAS[best + 1]);
    settings->isa = wanted;
    settings->isa_forced = word > 0;
    return OK;
}

static void reset_temp_dir(Settings *settings) {
    const char *path = getenv("TMPDIR");
    if (!path || !*path || strlen(path) >= sizeof settings->temp_dir) path = "/var/tmp";
    memcpy(settings->temp_dir, path, strlen(path) + 1);
}

static Status set_temp_dir(Settings *settings, const char *path, Error *err) {
    struct stat status;
    if (strlen(path) >= sizeof settings->temp_dir || stat(path, &status) != 0 ||
        !S_ISDIR(status.st_mode))
        return FAIL(err, STATE_BAD_ARGUMENT, "there is no such folder");
    memmove(settings->temp_dir, path, strlen(path) + 1);
    return OK;
}

static Status change(Settings *settings, Setting setting, const char *value, Error *err) {
    int number;
    size_t bytes;
    switch (setting) {
    case BATCH_ROWS_SETTING:
        TRY(parse_count(value, BATCH_ROWS, &number, err));
        settings->batch_rows = (uint32_t)number;
        return OK;
    case BUILD_SIDE:
        number = find_word(BUILD_SIDES, COUNT_OF(BUILD_SIDES), value);
        if (number < 0) return FAIL(err, STATE_BAD_ARGUMENT, "expected auto, left or right");
        settings->optimizer.build = number;
        return OK;
    case ISA: return set_isa(settings, value, err);
    case JOIN_METHOD:
        number = find_word(JOIN_METHODS, COUNT_OF(JOIN_METHODS), value);
        if (number < 0)
            return FAIL(err, STATE_BAD_ARGUMENT, "expected auto, broadcast, shuffle_hash or merge");
        settings->optimizer.method = (JoinMethod)number;
        return OK;
    case TEMP_LIMIT:
        TRY(parse_size(value, &bytes, err));
        memory_set_temp_limit(settings->memory, bytes);
        return OK;
    case WORK_AREA_LIMIT: return parse_size(value, &settings->work_area_limit, err);
    case MEMORY_LIMIT:
        TRY(parse_size(value, &bytes, err));
        if (bytes < MIN_MEMORY_BYTES) return FAIL(err, STATE_BAD_ARGUMENT, "the least is 1MB");
        /* With no room left, not even the statement that raises it again could be parsed. */
        if (bytes < memory_used(settings->memory) + MIN_MEMORY_BYTES / 2)
            return FAIL(err, STATE_BAD_ARGUMENT, "%.1f MB are in use already",
                        (double)memory_used(settings->memory) / 1e6);
        memory_set_limit(settings->memory, bytes);
        return OK;
    case REWRITES: return parse_switch(value, &settings->optimizer.rewrites, err);
    case TEMP_DIR: return set_temp_dir(settings, value, err);
    case THREADS: return parse_count(value, MAX_THREADS, &settings->threads, err);
    case TIMING: return parse_switch(value, &settings->timing, err);
    }
    return OK;
}

static void reset(Settings *settings, Setting setting) {
    switch (setting) {
    case BATCH_ROWS_SETTING: settings->batch_rows = BATCH_ROWS; break;
    case BUILD_SIDE: settings->optimizer.build = BUILD_BY_BYTES; break;
    case ISA:
        settings->isa = isa_detect();
        settings->isa_forced = false;
        break;
    case JOIN_METHOD: settings->optimizer.method = METHOD_AUTO; break;
    case TEMP_LIMIT: memory_set_temp_limit(settings->memory, 0); break;
    case WORK_AREA_LIMIT: settings->work_area_limit = 0; break;
    case MEMORY_LIMIT: memory_set_limit(settings->memory, 0); break;
    case REWRITES: settings->optimizer.rewrites = true; break;
    case TEMP_DIR: reset_temp_dir(settings); break;
    case THREADS: settings->threads = pool_default_size(); break;
    case TIMING: settings->timing = false; break;
    }
}

void settings_init(Settings *settings, Memory *memory) {
    settings->memory = memory;
    for (Setting setting = 0; setting < COUNT_OF(NAMES); setting++)
        if (setting != MEMORY_LIMIT && setting != TEMP_LIMIT) reset(settings, setting);
}

Status settings_set(Settings *settings, const char *name, const char *value, Error *err) {
    Setting setting;
    TRY(find_setting(name, &setting, err));
    if (!value)
        reset(settings, setting);
    else if (change(settings, setting, value, err) != OK)
        return FAIL_PREFIX(err, "cannot set %s to \"%.*s\": ", NAMES[setting],
                           spelling_quoted_length(value, strlen(value)), value);
    return OK;
}

static const char *show_number(Settings *settings, size_t number, const char *unit) {
    snprintf(settings->shown, sizeof settings->shown, "%zu%s", number, unit);
    return settings->shown;
}

/* In the largest unit that divides it, so that it can be set again exactly. */
static const char *show_size(Settings *settings, size_t bytes) {
    if (bytes == 0) return "0";
    size_t unit = 0;
    while (bytes % UNITS[unit].bytes) unit++;
    return show_number(settings, bytes / UNITS[unit].bytes, UNITS[unit].name);
}

Status settings_show(Settings *settings, const char *name, const char **out, Error *err) {
    Setting setting;
    TRY(find_setting(name, &setting, err));
    switch (setting) {
    case BATCH_ROWS_SETTING: *out = show_number(settings, settings->batch_rows, ""); break;
    case BUILD_SIDE: *out = BUILD_SIDES[settings->optimizer.build]; break;
    case ISA: *out = ISAS[settings->isa_forced ? settings->isa + 1 : 0]; break;
    case JOIN_METHOD: *out = JOIN_METHODS[settings->optimizer.method]; break;
    case TEMP_LIMIT: *out = show_size(settings, memory_temp_limit(settings->memory)); break;
    case WORK_AREA_LIMIT: *out = show_size(settings, settings->work_area_limit); break;
    case MEMORY_LIMIT: *out = show_size(settings, memory_limit(settings->memory)); break;
    case REWRITES: *out = settings->optimizer.rewrites ? "on" : "off"; break;
    case TEMP_DIR: *out = settings->temp_dir; break;
    case THREADS: *out = show_number(settings, (size_t)settings->threads, ""); break;
    case TIMING: *out = settings->timing ? "on" : "off"; break;
    }
    return OK;
}
