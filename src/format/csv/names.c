#include "format/csv/names.h"

#include <search.h>
#include <strings.h>

typedef struct {
    const char *name;
    int repeats; /* the last number added to it */
} Taken;

static int compare_taken(const void *a, const void *b) {
    return strcasecmp(((const Taken *)a)->name, ((const Taken *)b)->name);
}

static void keep_item(void *item) { (void)item; }
static void destroy_tree(void *root) { tdestroy(*(void **)root, keep_item); }

/* Gives the column that holds the name: `column` itself if it was free. */
static Status claim(Arena *arena, void **tree, Taken *column, Taken **holder, Error *err) {
    Taken **found = tsearch(column, tree, compare_taken);
    TRY(ARENA_CHECK(arena, found, err));
    *holder = *found;
    return OK;
}

/* The empty string if the cell has nothing to see. */
static const char *written_name(Arena *arena, const CsvExcerpt *excerpt, const CsvRow *header,
                                int column) {
    if (!header || column >= header->field_count) return "";
    Cursor cell = csv_row_cell(excerpt, header, column);
    static const char no_break_space[] = "\u00a0";
    while (cursor_length(cell) >= 2 && memcmp(cell.at, no_break_space, 2) == 0) cell.at += 2;
    while (cursor_length(cell) >= 2 && memcmp(cell.end - 2, no_break_space, 2) == 0) cell.end -= 2;
    char *name = arena_string(arena, cell.at, cursor_length(cell));
    bool is_quoted;
    csv_unwrap(csv_row_field(header, column), excerpt->quote, true, &is_quoted);
    if (name && is_quoted) name[csv_undouble(cell, excerpt->quote, name)] = '\0';
    return name;
}

static Status invent_name(Arena *arena, void **tree, Taken *column, int position, Error *err) {
    if (!*column->name) column->name = arena_printf(arena, "column%d", position);
    TRY(ARENA_CHECK(arena, column->name, err));
    Taken *first, *holder;
    TRY(claim(arena, tree, column, &first, err));
    const char *stem = column->name;
    for (holder = first; holder != column;) {
        column->name = arena_printf(arena, "%s_%d", stem, ++first->repeats);
        TRY(ARENA_CHECK(arena, column->name, err));
        TRY(claim(arena, tree, column, &holder, err));
    }
    return OK;
}

/* The names that the file gives are claimed first, so that no invented one displaces them. */
Status csv_name_columns(Arena *arena, const CsvExcerpt *excerpt, const CsvRow *header, int count,
                        const char ***out, Error *err) {
    Taken *columns, *holder;
    void **tree;
    TRY(ALLOC(arena, *out, (size_t)count, err));
    TRY(ALLOC(arena, columns, (size_t)count, err));
    TRY(ALLOC(arena, tree, 1, err));
    TRY(arena_defer(arena, destroy_tree, tree, err));
    for (int i = 0; i < count; i++) {
        columns[i] = (Taken){written_name(arena, excerpt, header, i), 1};
        TRY(ARENA_CHECK(arena, columns[i].name, err));
        if (*columns[i].name) TRY(claim(arena, tree, &columns[i], &holder, err));
    }
    for (int i = 0; i < count; i++) {
        TRY(invent_name(arena, tree, &columns[i], i + 1, err));
        (*out)[i] = columns[i].name;
    }
    return OK;
}
