/* A Parquet file as a Source. Windows end where any column's page does, so that a vector comes from
 * one page, in one encoding, and can point into it. */
#include "format/parquet/parquet.h"

#include "format/parquet/read/column_reader.h"
#include "format/parquet/read/morsels.h"
#include "format/parquet/read/statistics.h"

/* Writers end a page, and a dictionary, at about a megabyte. */
enum { TYPICAL_PAGE_ROWS = 1 << 17 };

enum {
    /* A border between morsels moves up to this far, to the end of the page that it would cut. */
    MAX_BORDER_SHIFT_ROWS = 32 << 10,
    /* Estimates cost a read per column, which only so many columns get. */
    MAX_PROBED_COLUMNS = 128,
};

typedef struct {
    Source base;
    ParquetFile file;
} ParquetSource;

typedef struct {
    Scan base;
    const ParquetSource *source;
    Query *query;
    ScanRequest request;
    Morsels morsels;
    int largest_column; /* in the request; morsels follow its pages */
} ParquetScan;

typedef struct {
    Reader base;
    const ParquetScan *scan;
    ColumnWorkspace workspace;
    ColumnReader **columns;
    Morsel morsel;
    int64_t row; /* the window's first */
    uint32_t window_rows;
} ParquetReader;

static Status name_place(const ParquetReader *reader, int column, Error *err) {
    const Source *source = &reader->scan->source->base;
    return FAIL_PREFIX(err, "%s, column \"%s\", row group %d: ", source->name,
                       source->columns[reader->scan->request.columns[column].index].name,
                       reader->morsel.group + 1);
}

static Status move_column(ParquetReader *reader, int column, PageSpan *page, Error *err) {
    Status status =
        column_reader_move(reader->columns[column], reader->morsel.group, reader->row, page, err);
    return status == OK ? OK : name_place(reader, column, err);
}

/* Two workers would each decode a page that a border cuts. The morsels on both sides see that page,
 * so they agree on where the border goes. */
static int64_t shift_border(int64_t border, PageSpan page) {
    bool cuts = page.first_row < border && border < page.end_row;
    return cuts && page.end_row - border <= MAX_BORDER_SHIFT_ROWS ? page.end_row : border;
}

static Status reader_seek(Reader *base, size_t morsel, Error *err) {
    ParquetReader *reader = (ParquetReader *)base;
    reader->morsel = reader->scan->morsels.items[morsel];
    reader->row = reader->morsel.first_row;
    reader->window_rows = 0;
    if (reader->row == 0 || reader->scan->request.column_count == 0) return OK;
    PageSpan page;
    TRY(move_column(reader, reader->scan->largest_column, &page, err));
    reader->row = shift_border(reader->row, page);
    return OK;
}

static Status reader_advance(Reader *base, uint32_t *row_count, Error *err) {
    ParquetReader *reader = (ParquetReader *)base;
    const ParquetScan *scan = reader->scan;
    reader->row += reader->window_rows;
    *row_count = reader->window_rows = 0;
    if (reader->row >= reader->morsel.end_row) return OK;

    int64_t rows = scan->query->batch_rows;
    size_t text_bytes = 0;
    for (int column = 0; column < scan->request.column_count; column++) {
        PageSpan page;
        TRY(move_column(reader, column, &page, err));
        if (column == scan->largest_column)
            reader->morsel.end_row = shift_border(reader->morsel.end_row, page);
        rows = MIN(rows, page.end_row - reader->row);
        text_bytes += page.text_bytes;
    }
    if (text_bytes * (size_t)rows > BATCH_BYTES) rows = (int64_t)(BATCH_BYTES / text_bytes) + 1;
    arena_reset(reader->workspace.window_text);
    *row_count = reader->window_rows = (uint32_t)MIN(rows, reader->morsel.end_row - reader->row);
    return OK;
}

static Status reader_read(Reader *base, int column, const uint32_t *rows, uint32_t count,
                          Vector *out, Error *err) {
    ParquetReader *reader = (ParquetReader *)base;
    Status status = column_reader_read(reader->columns[column], reader->window_rows, rows,
                                       rows ? count : reader->window_rows, out, err);
    return status == OK ? OK : name_place(reader, column, err);
}

static Status scan_open_reader(Scan *base, Arena *arena, Reader **out, Error *err) {
    static const ReaderOps OPS = {reader_seek, reader_advance, reader_read, NULL, NULL};
    const ParquetScan *scan = (const ParquetScan *)base;
    ParquetReader *reader;
    TRY(ALLOC(arena, reader, 1, err));
    reader->base.ops = &OPS;
    reader->scan = scan;
    TRY(column_workspace_create(arena, scan->query->isa, &reader->workspace, err));
    TRY(ALLOC(arena, reader->columns, (size_t)scan->request.column_count, err));
    for (int i = 0; i < scan->request.column_count; i++)
        TRY(column_reader_create(arena, &scan->source->file, scan->request.columns[i].index,
                                 &reader->workspace, &reader->columns[i], err));
    *out = &reader->base;
    return OK;
}

static void scan_morsel_bounds(Scan *base, size_t morsel, int column, Bounds *out) {
    const ParquetScan *scan = (const ParquetScan *)base;
    *out = statistics_bounds(&scan->source->file, scan->morsels.items[morsel].group,
                             scan->request.columns[column].index);
}

static int find_largest_column(const ParquetFile *file, const ScanRequest *request) {
    int largest = 0;
    for (int i = 1; i < request->column_count && file->footer.groups.count; i++)
        if (parquet_file_chunk(file, 0, request->columns[i].index)->plain_bytes >
            parquet_file_chunk(file, 0, request->columns[largest].index)->plain_bytes)
            largest = i;
    return largest;
}

static Status source_open_scan(Source *base, Query *query, Arena *arena, const ScanRequest *request,
                               Scan **out, Error *err) {
    static const ScanOps OPS = {scan_open_reader, scan_morsel_bounds};
    const ParquetSource *source = (const ParquetSource *)base;
    for (int i = 0; i < request->column_count; i++) {
        int field = request->columns[i].index;
        const char *refusal = source->file.forms[field].refusal;
        if (!refusal) continue;
        error_fill(err, STATE_NOT_SUPPORTED, "%s: column \"%s\" is %s, which is not supported",
                   base->name, base->columns[field].name, refusal);
        return FAIL_HINT(err, "Name the other columns, or leave this one out with * EXCLUDE.");
    }
    ParquetScan *scan;
    TRY(ALLOC(arena, scan, 1, err));
    *scan = (ParquetScan){.source = source, .query = query, .request = *request};
    scan->largest_column = find_largest_column(&source->file, request);
    TRY(morsels_plan(arena, &source->file, request, query->worker_count, &scan->morsels, err));
    scan->base = (Scan){&OPS, (size_t)scan->morsels.count};
    *out = &scan->base;
    return OK;
}

static Status describe_columns(Arena *arena, Isa isa, ParquetSource *source, Error *err) {
    const ParquetFile *file = &source->file;
    PageStream stream;
    TRY(page_stream_create(arena, file, &stream, err));
    TRY(ALLOC(arena, source->base.columns, (size_t)file->footer.field_count, err));
    for (int i = 0; i < file->footer.field_count; i++) {
        SourceColumn *column = &source->base.columns[i];
        Bytes name = file->footer.fields[i].name;
        size_t fault;
        if (!utf8_kernels(isa)->validate((const char *)name.data, name.length, &fault))
            return FAIL(err, STATE_BAD_ENCODING, "%s: the name of column %d is not valid UTF-8",
                        file->path, i + 1);
        column->name = arena_string(arena, (const char *)name.data, name.length);
        TRY(ARENA_CHECK(arena, column->name, err));
        column->type = file->forms[i].type;
        column->facts = statistics_facts(file, i, i < MAX_PROBED_COLUMNS ? &stream : NULL);
    }
    buffer_release(stream.ahead);
    return OK;
}

Status parquet_open(Query *query, Arena *arena, const char *path, Source **out, Error *err) {
    static const SourceOps OPS = {.open_scan = source_open_scan};
    ParquetSource *source;
    TRY(ALLOC(arena, source, 1, err));
    TRY(parquet_file_open(arena, path, &source->file, err));
    source->base = (Source){.ops = &OPS,
                            .name = source->file.path,
                            .column_count = source->file.footer.field_count,
                            .row_count = (double)source->file.footer.row_count,
                            .row_count_exact = true,
                            .page_rows = TYPICAL_PAGE_ROWS};
    *out = &source->base;
    return describe_columns(arena, query->isa, source, err);
}
