/* options.h: the command line. */
#pragma once
#include <stdbool.h>

#include "front/exit.h"

typedef enum { STYLE_AUTO, STYLE_TABLE, STYLE_CSV, STYLE_JSON } Style;

typedef struct {
    const char *name, *value;
} Assignment;

typedef struct {
    Assignment *items;
    int count;
} Assignments;

/* Its text is that of `argv`. */
typedef struct {
    const char *sql, *script_path; /* at most one of them */
    const char *output_path, *database_path;
    Style style;
    bool quiet;
    Assignments binds, settings;
} Options;

/* Ends the process on a wrong call, and after --help or --version. */
void options_parse(int argc, char **argv, Options *out);
void options_free(Options *options);
