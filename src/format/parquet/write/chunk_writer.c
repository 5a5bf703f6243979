#include "format/parquet/write/chunk_writer.h"

#include "format/parquet/write/dictionary_builder.h"
#include "format/parquet/write/page_writer.h"
#include "format/parquet/write/stored_form.h"
#include "kernel/decode_kernels.h"
#include "kernel/encode_kernels.h"
#include "kernel/unaligned.h"
#include "kernel/varint.h"

enum {
    PAGE_ROWS = 16 << 10,
    PAGE_BYTES = 256 << 10, /* of plain strings; a reader's page should fit its cache */
    MAX_DICTIONARY_BYTES = 1 << 20,
    /* With this many values per entry a dictionary always wins: its codes may well run. */
    AMPLE_VALUES_PER_ENTRY = 64,
    DELTA_SAMPLE_BLOCKS = 8,
};

typedef struct {
    CompressionRecord dictionary, data;
    PageEncoding encoding; /* that `data` is about */
} ColumnRecord;

struct ChunkWriter {
    Arena *arena;
    Isa isa;
    const EncodeKernels *kernels;
    DictionaryBuilder dictionaries;
    PageWriter *pages;
    Buffer *body, *levels;
    ColumnRecord *records;
};

/* The chunk being written. */
typedef struct {
    ChunkValues values;
    const uint8_t *nulls; /* NULL if no row is */
    size_t row_count, plain_bytes;
    PageEncoding encoding;
    BuiltDictionary dictionary;
} Draft;

Status chunk_writer_create(const Query *query, Arena *arena, int column_count, Codec codec,
                           ChunkWriter **out, Error *err) {
    ChunkWriter *writer;
    TRY(ALLOC(arena, writer, 1, err));
    *writer = (ChunkWriter){arena, query->isa, .kernels = encode_kernels(query->isa)};
    *out = writer;
    TRY(dictionary_builder_create(query, arena, &writer->dictionaries, err));
    TRY(page_writer_create(arena, codec, &writer->pages, err));
    TRY(buffer_create(arena, &writer->body, err));
    TRY(buffer_create(arena, &writer->levels, err));
    return ALLOC(arena, writer->records, (size_t)column_count, err);
}

static ALWAYS_INLINE size_t drop_loop(char *values, size_t width, const uint8_t *nulls,
                                      size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; kept += !nulls[i++])
        memmove(values + kept * width, values + i * width, width);
    return kept;
}

static size_t drop_nulls(char *values, size_t width, const uint8_t *nulls, size_t count) {
    switch (width) {
    case 1: return drop_loop(values, 1, nulls, count);
    case 4: return drop_loop(values, 4, nulls, count);
    case 8: return drop_loop(values, 8, nulls, count);
    default: return drop_loop(values, 16, nulls, count);
    }
}

static Draft start_draft(const ChunkWriter *writer, PendingRows *rows, int index) {
    const PendingColumn *column = &rows->columns[index];
    Type type = rows->schema->items[index].type;
    Draft draft = {
        .values = {type, column->values->data, type_width(type), .count = rows->row_count},
        .row_count = rows->row_count};
    ChunkValues *values = &draft.values;
    if (column->nulls->length) {
        draft.nulls = (const uint8_t *)column->nulls->data;
        values->count = drop_nulls(column->values->data, values->width, draft.nulls, values->count);
    }
    chunk_values_measure(values, writer->isa);
    draft.plain_bytes = stored_plain_bytes(type, values->data, values->count);
    return draft;
}

/* Makes room at the end of the page's body for what a kernel writes. */
static Status reserve_encoded(Buffer *body, size_t count, size_t bits, uint8_t **out, Error *err) {
    TRY(buffer_reserve(body, encoded_bound(count, bits), err));
    *out = (uint8_t *)body->data + body->length;
    return OK;
}

static void end_encoded(Buffer *body, const uint8_t *end) {
    body->length = (size_t)(end - (const uint8_t *)body->data);
}

static Status append_deltas(const ChunkWriter *writer, const ChunkValues *values, size_t first,
                            size_t count, Error *err) {
    uint8_t *at;
    TRY(reserve_encoded(writer->body, count, 8 * values->width, &at, err));
    end_encoded(writer->body, writer->kernels->write_deltas(chunk_value(values, first),
                                                            values->width, count, at));
    return OK;
}

/* From a few blocks. SIZE_MAX if the values are too few to gain, or their steps could overflow. */
static Status estimate_delta_bytes(const ChunkWriter *writer, const ChunkValues *values,
                                   size_t *out, Error *err) {
    *out = SIZE_MAX;
    size_t block_values = DELTA_BLOCK_VALUES + 1;
    if (!values->has_range || values->count < DELTA_SAMPLE_BLOCKS * block_values ||
        ((uint64_t)values->max - (uint64_t)values->min) >> (8 * values->width - 2))
        return OK;
    writer->body->length = 0;
    for (size_t i = 0; i < DELTA_SAMPLE_BLOCKS; i++)
        TRY(append_deltas(writer, values, values->count / DELTA_SAMPLE_BLOCKS * i, block_values,
                          err));
    *out = writer->body->length * values->count / (DELTA_SAMPLE_BLOCKS * block_values);
    return OK;
}

static uint32_t code_width(size_t entry_count) {
    return (uint32_t)MAX(bit_width(entry_count - 1), 1);
}

/* The most entries with which a dictionary and its codes take less than `rival_bytes`. */
static size_t affordable_entries(const Draft *draft, size_t rival_bytes) {
    size_t count = draft->values.count, entry_bytes = draft->plain_bytes / count, most = 0;
    for (size_t bits = 1; bits < RUNS_MAX_WIDTH && count * bits / 8 < rival_bytes; bits++) {
        size_t fitting = MIN((rival_bytes - count * bits / 8) / entry_bytes, (size_t)1 << bits);
        most = MAX(most, fitting);
    }
    most = MAX(most, count / AMPLE_VALUES_PER_ENTRY);
    return MIN(most, MAX_DICTIONARY_BYTES / entry_bytes);
}

static Status choose_encoding(ChunkWriter *writer, Draft *draft, Error *err) {
    draft->encoding = ENCODING_PLAIN;
    if (draft->values.count == 0 || draft->values.type.id == TYPE_BOOLEAN) return OK;
    size_t delta_bytes;
    TRY(estimate_delta_bytes(writer, &draft->values, &delta_bytes, err));
    /* Plain values cost nothing to read, so others must save a quarter. */
    size_t rival_bytes = draft->plain_bytes - draft->plain_bytes / 4;
    if (delta_bytes < rival_bytes) {
        draft->encoding = ENCODING_DELTA;
        /* Codes are quicker to read than deltas, so they may be a little larger. */
        rival_bytes = MIN(rival_bytes, delta_bytes + delta_bytes / 8);
    }
    size_t max_entries = affordable_entries(draft, rival_bytes);
    if (max_entries == 0) return OK;
    TRY(dictionary_build(&writer->dictionaries, &draft->values, max_entries, &draft->dictionary,
                         err));
    if (draft->dictionary.entries.count) draft->encoding = ENCODING_DICTIONARY;
    return OK;
}

/* How many rows, and values among them, the page that starts at `row` and `value` takes. */
static void measure_page(const ChunkWriter *writer, const Draft *draft, size_t row, size_t value,
                         size_t *row_count, size_t *value_count) {
    size_t rows = MIN(draft->row_count - row, PAGE_ROWS), values = rows;
    if (draft->encoding == ENCODING_PLAIN && type_storage(draft->values.type) == STORAGE_TEXT) {
        const Text *strings = chunk_value(&draft->values, value);
        size_t limit = rows, bytes = 0;
        for (rows = values = 0; rows < limit && bytes < PAGE_BYTES; rows++)
            if (!draft->nulls || !draft->nulls[row + rows]) bytes += strings[values++].length;
    } else if (draft->nulls) {
        values -= decode_kernels(writer->isa)->count_flags(draft->nulls + row, (uint32_t)rows);
    }
    *row_count = rows;
    *value_count = values;
}

/* Starts a page's body with its levels: 1 for a value, 0 for a NULL. */
static Status start_body(const ChunkWriter *writer, const uint8_t *nulls, size_t count,
                         Error *err) {
    uint8_t *start, *end;
    writer->body->length = 0;
    TRY(reserve_encoded(writer->body, count, 1, &start, err));
    if (nulls) {
        TRY(buffer_reserve(writer->levels, count * sizeof(uint32_t), err));
        uint32_t *levels = (uint32_t *)writer->levels->data;
        for (size_t i = 0; i < count; i++) levels[i] = !nulls[i];
        end = writer->kernels->write_runs(levels, count, 1, start + 4);
    } else {
        end = varint_write(start + 4, count << 1);
        *end++ = 1;
    }
    store_unsigned(start, 4, (uint64_t)(end - start - 4));
    end_encoded(writer->body, end);
    return OK;
}

static Status append_codes(const ChunkWriter *writer, const BuiltDictionary *dictionary,
                           size_t first, size_t count, Error *err) {
    uint32_t width = code_width(dictionary->entries.count);
    uint8_t *at;
    TRY(reserve_encoded(writer->body, count, width, &at, err));
    *at = (uint8_t)width;
    end_encoded(writer->body,
                writer->kernels->write_runs(dictionary->codes + first, count, width, at + 1));
    return OK;
}

static Status append_values(const ChunkWriter *writer, const Draft *draft, size_t first,
                            size_t count, Error *err) {
    const ChunkValues *values = &draft->values;
    switch (draft->encoding) {
    case ENCODING_DICTIONARY: return append_codes(writer, &draft->dictionary, first, count, err);
    case ENCODING_DELTA: return append_deltas(writer, values, first, count, err);
    default:
        return stored_append_plain(writer->body, values->type, chunk_value(values, first), count,
                                   err);
    }
}

static Status write_data_pages(const ChunkWriter *writer, const Draft *draft,
                               CompressionRecord *record, Chunk *chunk, Buffer *out, Error *err) {
    size_t rows, values;
    for (size_t row = 0, value = 0; row < draft->row_count; row += rows, value += values) {
        measure_page(writer, draft, row, value, &rows, &values);
        TRY(start_body(writer, values < rows ? draft->nulls + row : NULL, rows, err));
        TRY(append_values(writer, draft, value, values, err));
        PageHeader header = {PAGE_DATA, .value_count = (int32_t)rows, .encoding = draft->encoding};
        TRY(page_writer_append(writer->pages, header, writer->body, record, chunk, out, err));
    }
    return OK;
}

static Status write_dictionary_page(const ChunkWriter *writer, const ChunkValues *entries,
                                    CompressionRecord *record, Chunk *chunk, Buffer *out,
                                    Error *err) {
    writer->body->length = 0;
    TRY(stored_append_plain(writer->body, entries->type, entries->data, entries->count, err));
    PageHeader header = {PAGE_DICTIONARY, .value_count = (int32_t)entries->count,
                         .encoding = ENCODING_PLAIN};
    return page_writer_append(writer->pages, header, writer->body, record, chunk, out, err);
}

static Status describe_chunk(const ChunkWriter *writer, const Draft *draft, Chunk *out,
                             Error *err) {
    const ChunkValues *values = &draft->values, *entries = &draft->dictionary.entries;
    *out = (Chunk){.encoding = draft->encoding,
                   .value_count = (int64_t)draft->row_count,
                   .text_bytes = NOT_STATED,
                   .statistics = {.null_count = (int64_t)(draft->row_count - values->count),
                                  .distinct_count = NOT_STATED,
                                  .nan_count = NOT_STATED}};
    if (type_storage(values->type) == STORAGE_TEXT)
        out->text_bytes = (int64_t)(draft->plain_bytes - 4 * values->count);
    /* Floats and intervals can be equal without being alike. */
    if (entries->count && !type_is_float(values->type) && values->type.id != TYPE_INTERVAL)
        out->statistics.distinct_count = (int64_t)entries->count;
    bool by_entries = entries->count && !type_is_float(values->type);
    return chunk_values_describe(by_entries ? entries : values, writer->arena, writer->body,
                                 &out->statistics, err);
}

Status chunk_writer_append(ChunkWriter *writer, PendingRows *rows, int column, Chunk *chunk,
                           Buffer *out, Error *err) {
    Draft draft = start_draft(writer, rows, column);
    TRY(choose_encoding(writer, &draft, err));
    TRY(describe_chunk(writer, &draft, chunk, err));
    ColumnRecord *record = &writer->records[column];
    if (record->encoding != draft.encoding) *record = (ColumnRecord){.encoding = draft.encoding};
    if (draft.encoding == ENCODING_DICTIONARY) {
        chunk->dictionary_offset = (int64_t)out->length;
        TRY(write_dictionary_page(writer, &draft.dictionary.entries, &record->dictionary, chunk,
                                  out, err));
    }
    chunk->data_offset = (int64_t)out->length;
    return write_data_pages(writer, &draft, &record->data, chunk, out, err);
}
