#include "format/csv/excerpt.h"

#include "format/csv/chunk.h"

Cursor csv_row_cell(const CsvExcerpt *excerpt, const CsvRow *row, int column) {
    if (column >= row->field_count) return (Cursor){row->text, row->text};
    bool is_quoted;
    Cursor inner = csv_unwrap(csv_row_field(row, column), excerpt->quote, true, &is_quoted);
    return cursor_trimmed(inner.at, cursor_length(inner));
}

typedef struct {
    Arena *arena;
    Cursor text;
    CsvExcerpt *excerpt;
    int max_rows;
    uint32_t at; /* the start of the next row */
    bool after_blank;
} Splitter;

static Status add_row(Splitter *splitter, const uint32_t *ends, int field_count, bool is_malformed,
                      Error *err) {
    CsvRow row = {splitter->text.at,     ends,        field_count, field_count,
                  splitter->after_blank, is_malformed};
    splitter->at = ends[field_count] + 1;
    for (; row.reach > 0; row.reach--) {
        Cursor cell = csv_row_cell(splitter->excerpt, &row, row.reach - 1);
        if (!cursor_done(&cell)) break;
    }
    if (row.reach > 0) {
        splitter->after_blank = false;
        return LIST_PUSH(splitter->arena, splitter->excerpt->rows, row, err);
    }
    const char *line = csv_row_line(&row).at;
    bool continues_line_end = line > row.text && line[-1] == '\r' && is_line_end(line[0]) &&
                              (line[0] == '\n' || line[1] == '\n');
    splitter->after_blank |= !continues_line_end;
    return OK;
}

/* A title may be `"Best" sellers`. */
static Status add_malformed_row(Splitter *splitter, Error *err) {
    uint32_t end = splitter->at, length = (uint32_t)cursor_length(splitter->text), *ends;
    while (end < length && !is_line_end(splitter->text.at[end])) end++;
    TRY(ALLOC(splitter->arena, ends, 2, err));
    ends[0] = splitter->at - 1;
    ends[1] = end;
    return add_row(splitter, ends, 1, true, err);
}

Status csv_excerpt_split(Isa isa, Arena *arena, Cursor text, uint32_t begin, int max_rows,
                         CsvExcerpt *excerpt, Error *err) {
    enum { MAX_MALFORMED_ROWS = 8 };
    Splitter splitter = {arena, text, excerpt, max_rows, begin, false};
    uint32_t length = (uint32_t)cursor_length(text);
    for (int malformed = 0; splitter.at < length && malformed < MAX_MALFORMED_ROWS; malformed++) {
        CsvIndex index = {text.at,    splitter.at,        length,
                          UINT32_MAX, excerpt->separator, .quote = excerpt->quote};
        Buffer *buffer;
        TRY(buffer_create(arena, &buffer, err));
        TRY(csv_index_text(isa, &index, buffer, err));
        const uint32_t *first = (const uint32_t *)buffer->data;
        const uint32_t *end = first + buffer->length / sizeof *first;
        for (const uint32_t *last = first + 1; last < end && excerpt->rows.count < max_rows;
             last++) {
            if (!is_line_end(text.at[*last])) continue;
            TRY(add_row(&splitter, first, (int)(last - first), false, err));
            first = last;
        }
        if (index.state == CSV_INDEX_GOING || excerpt->rows.count == max_rows) break;
        TRY(add_malformed_row(&splitter, err));
    }
    excerpt->is_complete = splitter.at >= length;
    return OK;
}
