#include "format/csv/footer.h"

#include <inttypes.h>
#include <math.h>

#include "column/spelling/floating.h"
#include "kernel/csv_index_kernels.h"

enum { BLOCK_BYTES = 4096, MAX_TOTALS_BYTES = 64 << 10, MAX_NOTE_LINES = 8 };

/* Walks a file from its end, back to the first row. */
typedef struct {
    const CsvDialect *dialect;
    uint64_t at, block_start;
    char block[BLOCK_BYTES];
} Walk;

typedef bool ByteTest(char c, char separator);

static bool is_blank(char c, char separator) { return is_space(c) || c == separator; }
static bool is_in_line(char c, char separator) { return c == separator || !is_line_end(c); }
static bool is_between_lines(char c, char separator) { return !is_in_line(c, separator); }

static Status walk_over(Walk *walk, ByteTest *test, Error *err) {
    const CsvDialect *dialect = walk->dialect;
    /* A longer line is an error, which the reader will place. */
    uint64_t stop = walk->at - MIN(walk->at - dialect->rows_start, CSV_MAX_RECORD_BYTES);
    for (; walk->at > stop; walk->at--) {
        if (walk->at == walk->block_start) {
            size_t length = MIN(walk->at - dialect->rows_start, BLOCK_BYTES);
            walk->block_start -= length;
            TRY(input_file_read(dialect->file, walk->block_start, walk->block, length, err));
        }
        if (!test(walk->block[walk->at - 1 - walk->block_start], dialect->separator)) break;
    }
    return OK;
}

/* Goes to the start of the previous line that is not blank. */
static Status walk_over_line(Walk *walk, Error *err) {
    TRY(walk_over(walk, is_blank, err));
    return walk_over(walk, is_in_line, err);
}

static bool has_totals_label(const CsvExcerpt *excerpt, const CsvRow *row) {
    static const char *const labels[] = {
        "total",       "totals",     "grand total",   "sum",
        "summe",       "gesamt",     "gesamtsumme",   "gesamtergebnis",
        "insgesamt",   "somme",      "total général", "total general",
        "total geral", "suma",       "totale",        "totale complessivo",
        "totaal",      "eindtotaal", "totalt",        "summa",
        "razem",       "celkem",     "Итого",         "合計",
        "合计",        "総計",       "总计",
    };
    for (int column = 0; column < row->reach; column++) {
        Cursor cell = csv_row_cell(excerpt, row, column);
        if (cursor_done(&cell)) continue;
        if (cell.end[-1] == ':') cell.end--;
        for (size_t i = 0; i < COUNT_OF(labels); i++)
            if (cursor_is_word(cell, labels[i])) return true;
        break;
    }
    return false;
}

/* NaN if the cell is no number. */
static double number_at(const CsvExcerpt *excerpt, const CsvRow *row, int column, char mark) {
    CellNumber number;
    double value;
    bool is_number = cell_read_number(csv_row_cell(excerpt, row, column), mark, &number) &&
                     floating_parse(number.standard, FLOAT_DOUBLE, &value) == PARSE_OK;
    return is_number ? value : NAN;
}

/* Whether a number in `last` is the sum of the rows, or more than it if they are only some. */
static bool sums_rows(const CsvExcerpt *head, int first_row, int end_row, bool is_whole,
                      const CsvExcerpt *tail) {
    const CsvRow *last = &tail->rows.items[0];
    const double tolerance = 0.001;
    for (int column = 0; column < last->reach; column++) {
        for (const char *mark = ".,"; *mark; mark++) {
            double total = number_at(tail, last, column, *mark), sum = 0;
            int count = 0;
            for (int row = first_row; row < end_row && !isnan(total); row++) {
                double value = number_at(head, &head->rows.items[row], column, *mark);
                if (!isnan(value)) sum += value, count++;
            }
            if (count > 1 &&
                (is_whole ? fabs(total - sum) <= tolerance * fabs(total) : fabs(total) > fabs(sum)))
                return true;
        }
    }
    return false;
}

/* Goes back a line, and splits it into `tail`. */
static Status read_previous_line(Isa isa, Arena *scratch, Walk *walk, CsvExcerpt *tail,
                                 Error *err) {
    const CsvDialect *dialect = walk->dialect;
    uint64_t end = walk->at;
    TRY(walk_over_line(walk, err));
    size_t length = MIN(end - walk->at, MAX_TOTALS_BYTES);
    char *line;
    TRY(ALLOC(scratch, line, length + 1 + 64, err));
    TRY(input_file_read(dialect->file, walk->at, line, length, err));
    line[length] = '\n';
    return csv_excerpt_split(isa, scratch, (Cursor){line, line + length + 1}, 0, 1, tail, err);
}

static Status refuse_totals(Isa isa, Arena *scratch, const CsvExcerpt *head, int first_row,
                            bool is_whole, Walk *walk, Error *err) {
    CsvExcerpt tail;
    int line_count = 0;
    /* Notes, which fill only the first cell, may stand below the totals. */
    do {
        tail = (CsvExcerpt){.separator = head->separator, .quote = head->quote};
        TRY(read_previous_line(isa, scratch, walk, &tail, err));
        if (tail.rows.count == 0) return OK;
    } while (++line_count <= MAX_NOTE_LINES && tail.rows.items[0].reach == 1);
    if (!has_totals_label(&tail, &tail.rows.items[0])) return OK;
    int end_row = head->rows.count;
    for (int left = is_whole ? line_count : 0; left > 0 && end_row > first_row;)
        left -= head->rows.items[--end_row].reach > 0;
    /* A label that comes again and again is a category. */
    for (int row = first_row; row < end_row; row++)
        if (has_totals_label(head, &head->rows.items[row])) return OK;
    if (!sums_rows(head, first_row, end_row, is_whole, &tail)) return OK;
    const InputFile *file = walk->dialect->file;
    error_fill(err, STATE_BAD_FILE_FORMAT, "%s line %" PRIu64 ": this looks like a totals row",
               file->name, input_file_line(file, walk->at));
    return FAIL_HINT(err,
                     "Give read_csv the option footer_rows => %d to leave it out, or "
                     "footer_rows => 0 to read it.",
                     line_count);
}

Status csv_find_footer(Isa isa, Arena *scratch, const CsvOptions *options, const CsvExcerpt *head,
                       int first_row, bool is_whole, CsvDialect *dialect, Error *err) {
    Walk walk = {dialect, dialect->file->size, .block_start = dialect->file->size};
    for (int i = 0; i < options->footer_rows.count && walk.at > dialect->rows_start; i++)
        TRY(walk_over_line(&walk, err));
    /* In a table of one column, empty lines would be NULLs. */
    if (dialect->max_field_count == 1 && !dialect->keeps_blank_rows)
        TRY(walk_over(&walk, is_between_lines, err));
    dialect->rows_end = walk.at;
    if (options->footer_rows.is_given || dialect->column_count == 1) return OK;
    return refuse_totals(isa, scratch, head, first_row, is_whole, &walk, err);
}
