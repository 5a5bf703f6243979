/* spool_source.c: reads a spool's pieces back. */
#include "exec/rows/spool.h"

typedef struct {
    Source source;
    SpoolPart part;
    uint64_t *first_rows; /* by piece */
} PartSource;

typedef struct {
    Scan scan;
    const PartSource *source;
    const Query *query;
    const ScanRequest *request;
} PartScan;

typedef struct {
    Reader reader;
    const PartScan *scan;
    VectorSpace *spaces;
    Buffer *loaded;
    char **rows;

    char *piece_rows;
    uint32_t piece_count, window_limit;
    uint64_t first_row;    /* the piece's */
    uint32_t first, count; /* the window, within the piece */
} PartReader;

static Status reader_seek(Reader *base, size_t morsel, Error *err) {
    PartReader *reader = (PartReader *)base;
    const PartSource *source = reader->scan->source;
    const SpoolPiece *piece = &source->part.pieces.items[morsel];
    if (piece->extent)
        TRY(row_extent_load(piece->extent, spool_layout(source->part.spool), reader->loaded, err));
    reader->piece_rows = piece->extent ? reader->loaded->data : piece->page->rows;
    reader->piece_count = piece->row_count;
    size_t fitting_rows = BATCH_BYTES / (piece->text_bytes / piece->row_count + 1) + 1;
    reader->window_limit = (uint32_t)MIN(fitting_rows, reader->scan->query->batch_rows);
    reader->first_row = source->first_rows[morsel];
    reader->first = reader->count = 0;
    return OK;
}

static Status reader_advance(Reader *base, uint32_t *row_count, Error *err) {
    (void)err;
    PartReader *reader = (PartReader *)base;
    reader->first += reader->count;
    *row_count = reader->count = MIN(reader->piece_count - reader->first, reader->window_limit);
    size_t row_bytes = spool_layout(reader->scan->source->part.spool)->width;
    char *row = reader->piece_rows + reader->first * row_bytes, **rows = reader->rows;
    for (size_t i = 0, count = reader->count; i < count; i++, row += row_bytes) rows[i] = row;
    return OK;
}

static Status reader_read(Reader *base, int column, const uint32_t *rows, uint32_t count,
                          Vector *out, Error *err) {
    (void)err;
    assert(rows == NULL); /* rows are filtered before they are spooled */
    PartReader *reader = (PartReader *)base;
    const RowLayout *layout = spool_layout(reader->scan->source->part.spool);
    const VectorSpace *space = &reader->spaces[column];
    int index = reader->scan->request->columns[column].index;
    if (index < layout->field_count) {
        *out = row_field_load(reader->scan->query->isa, &layout->fields[index], reader->rows, count,
                              space);
        return OK;
    }
    uint64_t *numbers = space->data, first = reader->first_row + reader->first;
    for (uint32_t i = 0; i < count; i++) numbers[i] = first + i;
    *out = (Vector){.data = numbers};
    return OK;
}

static Status open_reader(Scan *base, Arena *arena, Reader **out, Error *err) {
    static const ReaderOps ops = {
        .seek = reader_seek, .advance = reader_advance, .read = reader_read};
    const PartScan *scan = (PartScan *)base;
    PartReader *reader;
    TRY(ALLOC(arena, reader, 1, err));
    *reader = (PartReader){.reader.ops = &ops, .scan = scan};
    TRY(ALLOC(arena, reader->spaces, (size_t)scan->request->column_count, err));
    for (int i = 0; i < scan->request->column_count; i++) {
        Type type = scan->source->source.columns[scan->request->columns[i].index].type;
        TRY(vector_space_create(arena, type, &reader->spaces[i], err));
    }
    TRY(ALLOC_BATCH(arena, reader->rows, err));
    *out = &reader->reader;
    return buffer_create(arena, &reader->loaded, err);
}

static Status open_scan(Source *source, Query *query, Arena *arena, const ScanRequest *request,
                        Scan **out, Error *err) {
    static const ScanOps ops = {.open_reader = open_reader};
    const PartSource *part = (PartSource *)source;
    PartScan *scan;
    TRY(ALLOC(arena, scan, 1, err));
    *scan = (PartScan){{&ops, (size_t)part->part.pieces.count}, part, query, request};
    *out = &scan->scan;
    return OK;
}

Status spool_part_source(Arena *arena, const SpoolPart *part, Source **out, Error *err) {
    static const SourceOps ops = {.open_scan = open_scan};
    PartSource *source;
    TRY(ALLOC(arena, source, 1, err));
    *source = (PartSource){
        .source = {&ops, "spool", .row_count = (double)part->row_count, .row_count_exact = true},
        .part = *part};
    Schema numbered = *spool_schema(part->spool);
    numbered.capacity = numbered.count; /* so that the push copies */
    Column number = {.name = "row", .type = type_of(TYPE_BIGINT), .facts.never_null = true};
    TRY(LIST_PUSH(arena, numbered, number, err));
    TRY(source_describe(arena, &source->source, &numbered, err));
    TRY(ALLOC(arena, source->first_rows, (size_t)part->pieces.count + 1, err));
    source->first_rows[0] = part->first_row;
    for (int i = 0; i < part->pieces.count; i++)
        source->first_rows[i + 1] = source->first_rows[i] + part->pieces.items[i].row_count;
    *out = &source->source;
    return OK;
}
