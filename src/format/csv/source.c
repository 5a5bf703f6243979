#include "format/csv/source.h"

#include <inttypes.h>

#include "format/csv/layout.h"

enum {
    /* With its index and the output made from it, a chunk should fit a core's own cache. */
    MAX_CHUNK_BYTES = 256 << 10,
    MIN_CHUNK_BYTES = 64 << 10,
    CHUNKS_PER_WORKER = 16,
    CHUNK_SHARE_OF_MEMORY = 64,
};

Status csv_source_create_decoder(const CsvSource *csv, Query *query, Arena *arena, CsvChunk **chunk,
                                 CsvDecoder **decoder, Error *err) {
    TRY(csv_chunk_create(query, arena, &csv->dialect, chunk, err));
    const char *null_text = csv->options.null_text[0] ? csv->options.null_text : NULL;
    return csv_decoder_create(arena, *chunk, null_text, decoder, err);
}

static void publish(CsvSource *csv, int index) {
    const CsvColumn *column = &csv->columns[index];
    const CsvVerdict *verdict = &column->verdict;
    SourceColumn *shown = &csv->source.columns[index];
    shown->type = verdict->reading.type;
    shown->facts = verdict->facts;
    shown->number_type = verdict->number_type;
    shown->provisional = !column->is_final || verdict->doubt != CSV_CERTAIN;
    shown->has_written_form = !column->began_local || shown->type.id == TYPE_TEXT;
}

static Status fail_in_doubt(const CsvSource *csv, int index, Error *err) {
    const CsvVerdict *verdict = &csv->columns[index].verdict;
    bool is_date = verdict->doubt == CSV_DOUBTFUL_DATE;
    error_fill(err, is_date ? STATE_BAD_DATETIME : STATE_BAD_TEXT,
               "%s line %" PRIu64
               ": \"%s\" in column \"%s\" is ambiguous: no value shows whether %s",
               csv->source.name, input_file_line(csv->dialect.file, verdict->example.offset),
               verdict->example.text, csv->source.columns[index].name,
               is_date ? "the day or the month comes first"
                       : "the mark divides thousands or starts the decimals");
    return FAIL_HINT(err, "Give read_csv the option %s.",
                     is_date ? "date_order => 'dmy' or date_order => 'mdy'"
                             : "decimal => '.' or decimal => ','");
}

static Status settle(Source *source, Query *query, const bool *wanted, Error *err) {
    CsvSource *csv = (CsvSource *)source;
    TRY(csv_source_survey(csv, query, wanted, SURVEY_IN_PARALLEL, err));
    for (int i = 0; i < source->column_count; i++) {
        if (!wanted[i]) continue;
        if (csv->columns[i].verdict.doubt != CSV_CERTAIN) return fail_in_doubt(csv, i, err);
        publish(csv, i);
    }
    return OK;
}

static size_t choose_chunk_bytes(const CsvSource *csv, const Query *query) {
    if (csv->options.chunk_bytes.is_given) return (size_t)csv->options.chunk_bytes.count;
    uint64_t most = MIN(csv->dialect.rows_end / CHUNKS_PER_WORKER,
                        memory_limit(query->memory) / CHUNK_SHARE_OF_MEMORY);
    size_t bytes = MAX_CHUNK_BYTES;
    while (bytes > MIN_CHUNK_BYTES && bytes > most / (uint64_t)query->worker_count) bytes /= 2;
    return bytes;
}

static Status read_first_rows(CsvSource *csv, Query *query, Arena *arena, Arena *scratch,
                              const InputFile *file, Error *err) {
    const char **names;
    TRY(csv_find_layout(query, scratch, file, &csv->options, &csv->dialect, &names, err));
    size_t count = (size_t)csv->dialect.column_count;
    csv->source.column_count = csv->dialect.column_count;
    TRY(ALLOC(arena, csv->source.columns, count, err));
    TRY(ALLOC(arena, csv->columns, count, err));
    TRY(csv_source_survey_first_rows(csv, query, scratch, err));
    for (int i = 0; i < csv->source.column_count; i++) {
        csv->source.columns[i].name = arena_string(arena, names[i], strlen(names[i]));
        TRY(ARENA_CHECK(arena, csv->source.columns[i].name, err));
        publish(csv, i);
    }
    return OK;
}

static void destroy_lock(void *lock) { pthread_mutex_destroy(lock); }

Status csv_open(Query *query, Arena *arena, const char *path, const CsvOptions *options,
                Source **out, Error *err) {
    static const SourceOps ops = {.settle = settle, .open_scan = csv_open_scan};
    InputFile *file;
    TRY(input_file_open(query, arena, path, &file, err));
    if (options->encoding[0]) TRY(input_file_convert(query, file, options->encoding, err));

    CsvSource *csv;
    TRY(ALLOC(arena, csv, 1, err));
    *csv = (CsvSource){
        .source = {.ops = &ops, .name = file->name},
        .options = *options,
        .columns_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    TRY(arena_defer(arena, destroy_lock, &csv->columns_lock, err));
    Arena *scratch;
    TRY(arena_create_child(arena, &scratch, err));
    Status status = read_first_rows(csv, query, arena, scratch, file, err);
    arena_destroy(scratch);
    TRY(status);
    *out = &csv->source;
    return csv_borders_create(arena, &csv->dialect, choose_chunk_bytes(csv, query), &csv->borders,
                              err);
}
