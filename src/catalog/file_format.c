#include "catalog/file_format.h"

#include <strings.h>

#include "base/suggest.h"
#include "column/spelling.h"
#include "format/csv/dialect.h"
#include "format/set/path_columns.h"

typedef struct {
    const char *name; /* also an extension */
    FileFormat format;
    char separator;
    bool is_stream;
} FormatName;

/* Those without a format are known only so that they are not taken for CSV. */
static const FormatName FORMAT_NAMES[] = {
    {"csv", .format = FORMAT_CSV},
    {"tsv", FORMAT_CSV, .separator = '\t'},
    {"parquet", .format = FORMAT_PARQUET},
    {"pq", .format = FORMAT_PARQUET},
    {"jsonl", .format = FORMAT_JSON},
    {"json", .format = FORMAT_JSON},
    {"ndjson", .format = FORMAT_JSON},
    {"arrow", .format = FORMAT_ARROW},
    {"arrows", FORMAT_ARROW, .is_stream = true},
    {"feather", .format = FORMAT_ARROW},
    {"ipc", .format = FORMAT_ARROW},
    {"xlsx", .format = FORMAT_XLSX},
    {.name = "orc"},
    {.name = "avro"},
    {.name = "xls"},
    {.name = "xlsb"},
    {.name = "xlsm"},
    {.name = "ods"},
    {.name = "bz2"},
    {.name = "xz"},
    {.name = "zip"},
};

static const FormatName *find_format(const char *name, size_t length) {
    for (size_t i = 0; i < COUNT_OF(FORMAT_NAMES); i++)
        if (cursor_is_word((Cursor){name, name + length}, FORMAT_NAMES[i].name))
            return &FORMAT_NAMES[i];
    return NULL;
}

/* The format that the extension before the one at `dot` names. */
static const FormatName *inner_format(const char *path, const char *dot) {
    const char *before = memrchr(path, '.', (size_t)(dot - path));
    return before ? find_format(before + 1, (size_t)(dot - before - 1)) : NULL;
}

static const FormatName *format_of_path(const char *path, Compression *compression) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    *compression = COMPRESSION_NONE;
    if (!dot) return NULL;
    if (!compression_of_name(dot + 1, compression)) return find_format(dot + 1, strlen(dot + 1));
    return inner_format(path, dot);
}

FileFormat file_format_of_path(const char *path) {
    Compression unused;
    const FormatName *known = format_of_path(path, &unused);
    /* `a.csv.bz2` holds rows, so a folder must fail on it rather than leave it out. */
    if (known && known->format == FORMAT_UNDECIDED) known = inner_format(path, strrchr(path, '.'));
    return known ? known->format : FORMAT_UNDECIDED;
}

const char *file_format_title(FileFormat format) {
    static const char *const titles[] = {"CSV", "CSV", "Parquet", "JSON", "Arrow", "Excel"};
    return titles[format];
}

const char *file_options_extension(Arena *arena, const FileOptions *options) {
    const FormatName *known = FORMAT_NAMES;
    while (known->format != options->format || known->is_stream != options->arrow.is_stream)
        known++;
    if (!options->compression) return known->name;
    return arena_printf(arena, "%s.%s", known->name, compression_extension(options->compression));
}

static Status use_format(FileOptions *options, const FormatName *known, const char *name,
                         Error *err) {
    if (!known || known->format == FORMAT_UNDECIDED) {
        error_fill(err, STATE_NOT_SUPPORTED, "the format \"%s\" is not supported", name);
        return FAIL_HINT(err,
                         "tenon reads and writes csv, tsv, json, parquet and arrow, plain or in "
                         "gzip or zstd, and writes xlsx.");
    }
    options->format = known->format;
    options->arrow.is_stream = known->is_stream;
    if (!options->csv.separator) options->csv.separator = known->separator;
    return OK;
}

Status file_options_name_format(FileOptions *options, const char *name, Error *err) {
    return use_format(options, find_format(name, strlen(name)), name, err);
}

/* `{"` or `[{`, with any spaces. */
static bool starts_as_json(Cursor text) {
    text = csv_line_without_mark(text);
    cursor_skip_spaces(&text);
    char next = cursor_take(&text, '{') ? '"' : cursor_take(&text, '[') ? '{' : '\0';
    cursor_skip_spaces(&text);
    return next && cursor_peek(&text) == next;
}

/* The name of the format whose signature the file has, or NULL. */
static Status format_of_contents(const InputFile *file, bool has_extension, const char **out,
                                 Error *err) {
    static const struct {
        const char *start, *format;
    } signatures[] = {{"PAR1", "parquet"},   {"ARROW1", "arrow"},   {"\xff\xff\xff\xff", "arrow"},
                      {"PK\x03\x04", "zip"}, {"\xfd\x37zXZ", "xz"}, {"BZh91AY&SY", "bz2"}};
    char head[128] = {0}, foot[4] = {0};
    size_t length = MIN(file->size, sizeof head);
    TRY(input_file_read(file, 0, head, length, err));
    *out = !has_extension && starts_as_json((Cursor){head, head + length}) ? "json" : NULL;
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (memcmp(head, signatures[i].start, strlen(signatures[i].start)) == 0)
            *out = signatures[i].format;
    /* A CSV header may begin with PAR1 or ARROW1, but Parquet ends so too, and Arrow has zeros. */
    if (*out == signatures[0].format)
        TRY(input_file_read(file, file->size - sizeof foot, foot, sizeof foot, err));
    if ((head[0] == 'A' && head[strlen("ARROW1")]) ||
        (*out == signatures[0].format && memcmp(foot, head, sizeof foot) != 0))
        *out = NULL;
    return OK;
}

static Status decide_format(FileOptions *options, const FormatName *known, const char *path,
                            Error *err) {
    options->format = FORMAT_CSV;
    if (!known || use_format(options, known, known->name, err) == OK) return OK;
    return FAIL_PREFIX(err, "%s: ", path);
}

Status file_options_for_input(FileOptions *options, const InputFile *file, Error *err) {
    if (options->format != FORMAT_UNDECIDED) return OK;
    Compression unused;
    const FormatName *known = format_of_path(file->name, &unused);
    const char *name;
    TRY(format_of_contents(file, known != NULL, &name, err));
    if (name && !(known && known->format == FORMAT_XLSX)) known = find_format(name, strlen(name));
    return decide_format(options, known, file->name, err);
}

Status file_options_for_output(FileOptions *options, const char *path, Error *err) {
    Compression compression;
    const FormatName *known = format_of_path(path, &compression);
    if (compression) options->compression = compression;
    return options->format == FORMAT_UNDECIDED ? decide_format(options, known, path, err) : OK;
}

static Status read_flag(const char *value, bool *out, Error *err) {
    return spelling_parse(NULL, type_of(TYPE_BOOLEAN), value, strlen(value), out, err);
}

static Status set_file_name(FileOptions *options, const char *value, Error *err) {
    return read_flag(value, &options->adds_file_name, err);
}

static Status set_hive_partitioning(FileOptions *options, const char *value, Error *err) {
    TRY(read_flag(value, &options->ignores_partitions, err));
    options->ignores_partitions ^= true;
    return OK;
}

/* Other systems need to be told. */
static Status set_union_by_name(FileOptions *options, const char *value, Error *err) {
    (void)options;
    bool by_name;
    TRY(read_flag(value, &by_name, err));
    return by_name ? OK : FAIL(err, STATE_NOT_SUPPORTED, "columns are always matched by name");
}

static Status set_overwrite(FileOptions *options, const char *value, Error *err) {
    return read_flag(value, &options->overwrites, err);
}

static Status set_compression(FileOptions *options, const char *value, Error *err) {
    bool is_arrow = options->format == FORMAT_ARROW;
    Compression *compression = is_arrow ? &options->arrow.compression : &options->compression;
    if (options->format == FORMAT_PARQUET)
        options->parquet.compression = value;
    else if (!compression_of_name(value, compression) ||
             (is_arrow && *compression == COMPRESSION_GZIP))
        return FAIL(err, STATE_BAD_ARGUMENT, "must be %szstd, lz4 or none",
                    is_arrow ? "" : "gzip, ");
    return OK;
}

static Status set_metadata(FileOptions *options, const char *value, Error *err) {
    (void)err;
    options->parquet.metadata = value;
    return OK;
}

static Status set_row_group(FileOptions *options, const char *value, Error *err) {
    int64_t rows;
    TRY(spelling_parse(NULL, type_of(TYPE_BIGINT), value, strlen(value), &rows, err));
    if (rows < 1) return FAIL(err, STATE_BAD_ARGUMENT, "must be at least 1");
    options->parquet.row_group_rows = (uint64_t)rows;
    return OK;
}

static const struct {
    const char *name;
    FileUse use;
    unsigned formats; /* a bit for each */
    bool is_flag;
    Status (*set)(FileOptions *options, const char *value, Error *err); /* NULL for one of CSV's */
} OPTIONS[] = {
    {FILE_NAME_COLUMN, FILE_READ, ~0U, true, set_file_name},
    {"hive_partitioning", FILE_READ, ~0U, true, set_hive_partitioning},
    {"union_by_name", FILE_READ, ~0U, true, set_union_by_name},
    {"encoding", FILE_READ, 1U << FORMAT_JSON, false, NULL},
    {"chunk_bytes", FILE_READ, 1U << FORMAT_JSON, false, NULL},
    {"overwrite", FILE_WRITE, ~0U, true, set_overwrite},
    {"compression", FILE_WRITE, ~(1U << FORMAT_XLSX), false, set_compression},
    {"metadata", FILE_WRITE, 1U << FORMAT_PARQUET, false, set_metadata},
    {"row_group_size", FILE_WRITE, 1U << FORMAT_PARQUET, false, set_row_group},
};

Status file_options_set(FileOptions *options, FileUse use, const char *name, const char *value,
                        Error *err) {
    CsvUse csv_use = use == FILE_READ ? CSV_READING : CSV_WRITING;
    Suggestion suggestion = {.typed = name};
    if (use == FILE_WRITE) suggestion_offer(&suggestion, "partition_by");
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++) {
        if (OPTIONS[i].use != use || !(OPTIONS[i].formats & 1U << options->format)) continue;
        suggestion_offer(&suggestion, OPTIONS[i].name);
        if (strcasecmp(name, OPTIONS[i].name) != 0) continue;
        if (!OPTIONS[i].set) return csv_set_option(&options->csv, csv_use, name, value, err);
        if (!value && !OPTIONS[i].is_flag)
            return FAIL(err, STATE_SYNTAX, "option \"%s\" needs a value", name);
        if (OPTIONS[i].set(options, value ? value : "true", err) == OK) return OK;
        return FAIL_PREFIX(err, "option \"%s\": ", name);
    }
    if (options->format == FORMAT_UNDECIDED) options->format = FORMAT_CSV;
    if (options->format != FORMAT_CSV)
        error_fill(err, STATE_BAD_ARGUMENT, "there is no option \"%s\" for %s %s", name,
                   use == FILE_READ ? "reading" : "writing", file_format_title(options->format));
    else if (csv_set_option(&options->csv, csv_use, name, value, err) == OK)
        return OK;
    if (!suggestion.nearest || err->hint[0]) return FAILED;
    return FAIL_HINT(err, "Did you mean \"%s\"?", suggestion.nearest);
}

bool file_options_read_alike(const FileOptions *a, const FileOptions *b) {
    return a->format == b->format && csv_options_equal(&a->csv, &b->csv) &&
           a->adds_file_name == b->adds_file_name && a->ignores_partitions == b->ignores_partitions;
}
