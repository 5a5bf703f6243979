/* system_view.h: a view whose rows come from C code, such as v$session.
 *
 * An upper folder describes one as a constant and gives it to catalog_add_view. Its rows are made
 * anew whenever a statement names it. */
#pragma once
#include "column/source.h"

typedef struct SystemRows SystemRows;

typedef struct {
    const char *name;
    Type type;
} SystemColumn;

#define TEXT_COLUMN(name)                                                                          \
    {                                                                                              \
        name, { .id = TYPE_TEXT }                                                                  \
    }
#define BIGINT_COLUMN(name)                                                                        \
    {                                                                                              \
        name, { .id = TYPE_BIGINT }                                                                \
    }
#define TIME_COLUMN(name)                                                                          \
    {                                                                                              \
        name, { .id = TYPE_TIMESTAMP }                                                             \
    }

typedef struct {
    const char *name;
    const SystemColumn *columns;
    int column_count;
    /* Calls system_rows_add for each row, on the statement's calling thread. */
    Status (*fill)(void *context, Query *query, SystemRows *rows, Error *err);
} SystemView;

/* Copies a value for each column: of the column's storage, or NULL. */
MUST_CHECK Status system_rows_add(SystemRows *rows, const Value *values, Error *err);

/* Cells for system_rows_add. A NULL `text` gives NULL. */
static inline Value system_text(const char *text) {
    return text ? value_text(text, strlen(text)) : value_null(type_of(TYPE_TEXT));
}
static inline Value system_bigint(int64_t number) {
    return (Value){.type = {.id = TYPE_BIGINT}, .as.int64 = number};
}
static inline Value system_double(double number) {
    return (Value){.type = {.id = TYPE_DOUBLE}, .as.real = number};
}

/* The view's rows as they are now, in the query's arena. */
MUST_CHECK Status system_view_open(const SystemView *view, void *context, Query *query,
                                   Source **out, Error *err);
