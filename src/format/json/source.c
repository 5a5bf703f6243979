/* The pass that checks JSON files, and finds their keys and types. */
#include "format/json/source.h"

#include <stdlib.h>

#include "format/column_names.h"
#include "format/csv/verdict.h"
#include "format/json/json.h"

enum { PIECE_BYTES = 256 << 10, PLACE_BITS_PER_FILE = 43 };

typedef struct {
    Arena *arena; /* NULL until the worker's first task */
    JsonParser *parser;
    CsvDecoder *decoder;
    LIST(CsvSurvey) surveys; /* by the parser's keys */
    uint64_t row_count;
} Surveyor;

typedef struct {
    JsonSource *json;
    Query *query;
    Arena *scratch;
    size_t piece_bytes;
    JsonPieces *pieces_by_file;
    Surveyor *surveyors;
    uint32_t *all_pairs;
} Pass;

/* One key, over all workers. */
typedef struct {
    ByteKey name;
    uint64_t first_place;
    unsigned kinds;
    CsvSurvey survey;
} Finding;
typedef LIST(Finding) Findings;

static Status find_surveyor(const Pass *pass, int worker_id, Surveyor **out, Error *err) {
    Surveyor *surveyor = *out = &pass->surveyors[worker_id];
    if (surveyor->arena) return OK;
    TRY(arena_create_child(pass->scratch, &surveyor->arena, err));
    TRY(json_parser_create(pass->query, surveyor->arena, true, &surveyor->parser, err));
    return csv_decoder_create(pass->query->isa, surveyor->arena, &surveyor->parser->field_origin,
                              NULL, &surveyor->decoder, err);
}

static Status cut_file(void *argument, int worker_id, size_t number, Error *err) {
    Pass *pass = argument;
    Surveyor *surveyor;
    TRY(find_surveyor(pass, worker_id, &surveyor, err));
    return json_cut_file(pass->query, surveyor->arena, &pass->json->files.items[number],
                         pass->piece_bytes, surveyor->parser->bytes, &pass->pieces_by_file[number],
                         err);
}

static Status survey_window(const Pass *pass, Surveyor *surveyor, Error *err) {
    const JsonParser *parser = surveyor->parser;
    while (surveyor->surveys.count < parser->keys.count)
        TRY(LIST_PUSH(surveyor->arena, surveyor->surveys, (CsvSurvey){0}, err));
    for (int i = 0; i < parser->filled_count; i++) {
        const JsonKey *key = parser->filled[i];
        CsvSurvey *survey = &surveyor->surveys.items[key->number];
        if (key->kinds & JSON_NESTED) survey->ruled_out = ALL_READINGS;
        CsvFields fields = json_key_fields(parser, key, pass->all_pairs, key->count);
        TRY(csv_survey_add(survey, surveyor->decoder, &fields, DATE_ORDER_NONE, err));
    }
    return OK;
}

static Status survey_piece(void *argument, int worker_id, size_t number, Error *err) {
    const Pass *pass = argument;
    const JsonPiece *piece = &pass->json->pieces.items[number];
    Surveyor *surveyor;
    TRY(find_surveyor(pass, worker_id, &surveyor, err));
    uint64_t place = (uint64_t)(piece->file - pass->json->files.items) << PLACE_BITS_PER_FILE;
    TRY(json_parser_load(surveyor->parser, piece, place, err));
    for (;;) {
        uint32_t count;
        TRY(json_parser_advance(surveyor->parser, &count, err));
        if (count == 0) return OK;
        surveyor->row_count += count;
        TRY(survey_window(pass, surveyor, err));
    }
}

static int compare_findings(const void *a, const void *b) {
    uint64_t left = ((const Finding *)a)->first_place, right = ((const Finding *)b)->first_place;
    return (left > right) - (left < right);
}

static Status gather_findings(const Pass *pass, Arena *arena, Findings *out, Error *err) {
    ByteMap names = {.arena = arena, .seed = pass->query->seed};
    for (int worker = 0; worker < pass->query->worker_count; worker++) {
        const Surveyor *surveyor = &pass->surveyors[worker];
        pass->json->source.row_count += (double)surveyor->row_count;
        for (int i = 0, number; i < surveyor->surveys.count; i++) {
            const JsonKey *key = surveyor->parser->keys.items[i];
            ByteKey name = surveyor->parser->names.keys.items[i];
            TRY(byte_map_add(&names, name.bytes, name.length, &number, err));
            Finding first = {.name = names.keys.items[number], .first_place = UINT64_MAX};
            if (number == out->count) TRY(LIST_PUSH(pass->scratch, *out, first, err));
            Finding *finding = &out->items[number];
            finding->first_place = MIN(finding->first_place, key->first_place);
            finding->kinds |= key->kinds;
            csv_survey_merge(&finding->survey, &surveyor->surveys.items[i]);
        }
    }
    const char *name = pass->json->source.name;
    if (out->count == 0)
        return FAIL(err, STATE_BAD_FILE_FORMAT, "%s is empty: no object has a key", name);
    if (out->count > JSON_MAX_KEYS)
        return FAIL(err, STATE_LIMIT, "%s: the objects have more than %d different keys", name,
                    JSON_MAX_KEYS);
    qsort(out->items, (size_t)out->count, sizeof *out->items, compare_findings);
    return OK;
}

/* Numbers and booleans in quotes stay text, unless others in their column have none. */
static void judge(Finding *finding, double row_count, JsonColumn *column, SourceColumn *shown) {
    csv_survey_add_nulls(&finding->survey, (uint64_t)row_count - finding->survey.row_count);
    CsvVerdict verdict = csv_verdict_of_standard_text(&finding->survey);
    Type type = verdict.reading.type;
    if (finding->kinds == JSON_STRING && (type_is_number(type) || type.id == TYPE_BOOLEAN)) {
        if (type_is_number(type)) verdict.number_type = type;
        verdict.reading.type = type_of(TYPE_TEXT);
        verdict.facts.has_range = false;
    }
    *column = (JsonColumn){finding->name, verdict.reading, finding->kinds};
    *shown = (SourceColumn){.type = verdict.reading.type,
                            .facts = verdict.facts,
                            .has_written_form = true,
                            .number_type = verdict.number_type};
}

static Status publish_columns(JsonSource *json, Arena *arena, Findings *findings, Error *err) {
    const char **names;
    size_t count = (size_t)findings->count;
    TRY(ALLOC(arena, names, count, err));
    TRY(ALLOC(arena, json->columns, count, err));
    TRY(ALLOC(arena, json->source.columns, count, err));
    for (size_t i = 0; i < count; i++) names[i] = findings->items[i].name.bytes;
    TRY(column_names_make_distinct(arena, names, findings->count, err));
    for (size_t i = 0; i < count; i++) {
        judge(&findings->items[i], json->source.row_count, &json->columns[i],
              &json->source.columns[i]);
        json->source.columns[i].name = names[i];
    }
    json->source.column_count = findings->count;
    return OK;
}

static Status run_pass(Pass *pass, Arena *arena, Error *err) {
    JsonSource *json = pass->json;
    TRY(ALLOC(pass->scratch, pass->surveyors, (size_t)pass->query->worker_count, err));
    TRY(ALLOC(pass->scratch, pass->pieces_by_file, (size_t)json->files.count, err));
    TRY(ALLOC_BATCH(pass->scratch, pass->all_pairs, err));
    for (uint32_t i = 0; i < BATCH_ROWS; i++) pass->all_pairs[i] = 2 * (i + 1);
    TRY(query_parallel(pass->query, (size_t)json->files.count, cut_file, pass, err));
    for (int file = 0; file < json->files.count; file++)
        for (int i = 0; i < pass->pieces_by_file[file].count; i++)
            TRY(LIST_PUSH(arena, json->pieces, pass->pieces_by_file[file].items[i], err));
    TRY(query_parallel(pass->query, (size_t)json->pieces.count, survey_piece, pass, err));
    Findings findings = {0};
    TRY(gather_findings(pass, arena, &findings, err));
    return publish_columns(json, arena, &findings, err);
}

static Status describe(Source *source, Query *query, Arena *arena, SourceNotes *notes, Error *err) {
    static const char *const shapes[] = {[JSON_LINES] = "an object on each line",
                                         [JSON_SEQUENCE] = "objects, one after another",
                                         [JSON_ARRAY] = "an array of objects"};
    (void)query;
    const JsonSource *json = (const JsonSource *)source;
    for (int i = 0; i < source->column_count; i++) {
        unsigned kinds = json->columns[i].kinds;
        notes->by_column[i] = kinds & JSON_NESTED   ? "nested values, as JSON text"
                              : kinds & (kinds - 1) ? "values of several kinds"
                              : kinds == 0          ? "no values"
                                                    : NULL;
    }
    return SOURCE_NOTE(arena, notes, err, "shape: %s", shapes[json->pieces.items[0].shape]);
}

Status json_open(Query *query, Arena *arena, InputFiles files, size_t chunk_bytes, Source **out,
                 Error *err) {
    static const SourceOps ops = {
        .open_scan = json_open_scan, .describe = describe, .morsel_file = json_morsel_file};
    JsonSource *json;
    TRY(ALLOC(arena, json, 1, err));
    json->source = (Source){.ops = &ops, .name = files.items[0].name, .row_count_exact = true};
    json->files = files;
    *out = &json->source;
    Pass pass = {
        .json = json, .query = query, .piece_bytes = chunk_bytes ? chunk_bytes : PIECE_BYTES};
    TRY(arena_create_child(arena, &pass.scratch, err));
    Status status = run_pass(&pass, arena, err);
    arena_destroy(pass.scratch);
    return status;
}
