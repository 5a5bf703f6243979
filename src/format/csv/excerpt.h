/* excerpt.h: a few rows of a CSV file, split into cells, whatever their widths. It is for working
 * out a file's layout, so it accepts any text. */
#pragma once
#include "format/csv/cell.h"
#include "format/csv/dialect.h"

typedef struct {
    const char *text;     /* what the positions count from */
    const uint32_t *ends; /* the position before the first field, then each field's end */
    int field_count;
    int reach;         /* the fields up to the last that is not empty */
    bool after_blank;  /* a blank row lies between it and the row before */
    bool is_malformed; /* it has a bad quote, and is taken as one field */
} CsvRow;

typedef struct {
    LIST(CsvRow) rows; /* blank ones are left out */
    char separator, quote;
    bool is_complete; /* nothing follows the rows in the text */
} CsvExcerpt;

/* Splits the first `max_rows` whole lines of `text`, from `begin` on, by the separator and quote
 * in `*excerpt`. 64 zero bytes must follow the text, which must outlive the excerpt. */
MUST_CHECK Status csv_excerpt_split(Isa isa, Arena *arena, Cursor text, uint32_t begin,
                                    int max_rows, CsvExcerpt *excerpt, Error *err);

/* With its quotes and spaces. */
static inline Cursor csv_row_field(const CsvRow *row, int column) {
    return (Cursor){row->text + (uint32_t)(row->ends[column] + 1),
                    row->text + row->ends[column + 1]};
}

static inline Cursor csv_row_line(const CsvRow *row) {
    return (Cursor){csv_row_field(row, 0).at, csv_row_field(row, row->field_count - 1).end};
}

/* Without quotes or spaces; empty if the row is shorter. */
Cursor csv_row_cell(const CsvExcerpt *excerpt, const CsvRow *row, int column);
