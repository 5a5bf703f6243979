#include "format/csv/names.h"

#include "format/column_names.h"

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

Status csv_name_columns(Arena *arena, Arena *scratch, const CsvExcerpt *excerpt,
                        const CsvRow *header, int count, const char ***out, Error *err) {
    const char **names;
    TRY(ALLOC(arena, names, (size_t)count, err));
    for (int i = 0; i < count; i++)
        TRY(ARENA_CHECK(scratch, names[i] = written_name(scratch, excerpt, header, i), err));
    TRY(column_names_make_distinct(scratch, names, count, err));
    for (int i = 0; i < count; i++)
        TRY(ARENA_CHECK(arena, names[i] = arena_string(arena, names[i], strlen(names[i])), err));
    *out = names;
    return OK;
}
