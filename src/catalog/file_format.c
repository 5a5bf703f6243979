#include "catalog/file_format.h"

#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/suggest.h"
#include "column/spelling.h"
#include "format/json/json.h"

typedef struct {
    const char *name; /* also an extension */
    FileFormat format;
    char separator;
} FormatName;

/* Those without a format are known only so that they are not taken for CSV. */
static const FormatName FORMAT_NAMES[] = {
    {"csv", FORMAT_CSV, 0},
    {"tsv", FORMAT_CSV, '\t'},
    {"parquet", FORMAT_PARQUET, 0},
    {"pq", FORMAT_PARQUET, 0},
    {"json", FORMAT_JSON, 0},
    {"jsonl", FORMAT_JSON, 0},
    {"ndjson", FORMAT_JSON, 0},
    {.name = "arrow"},
    {.name = "feather"},
    {.name = "orc"},
    {.name = "avro"},
    {.name = "xlsx"},
    {.name = "xls"},
    {.name = "gz"},
    {.name = "zst"},
    {.name = "bz2"},
    {.name = "xz"},
    {.name = "zip"},
};

static const FormatName *find_format(const char *name) {
    for (size_t i = 0; i < COUNT_OF(FORMAT_NAMES); i++)
        if (strcasecmp(name, FORMAT_NAMES[i].name) == 0) return &FORMAT_NAMES[i];
    return NULL;
}

static const FormatName *format_of_path(const char *path) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot ? find_format(dot + 1) : NULL;
}

static Status use_format(FileOptions *options, const FormatName *known, const char *name,
                         Error *err) {
    if (!known || known->format == FORMAT_UNDECIDED) {
        error_fill(err, STATE_NOT_SUPPORTED, "the format \"%s\" is not supported", name);
        return FAIL_HINT(err, "tenon reads csv, tsv and parquet, and also writes json.");
    }
    options->format = known->format;
    if (!options->csv.separator) options->csv.separator = known->separator;
    return OK;
}

Status file_options_name_format(FileOptions *options, const char *name, Error *err) {
    return use_format(options, find_format(name), name, err);
}

/* The format whose signature a regular file starts with, or NULL. A file that cannot be read is
 * left to the reader to report. */
static const FormatName *format_of_contents(const char *path) {
    static const struct {
        const char *start, *format;
    } signatures[] = {{"PAR1", "parquet"},   {"\x1f\x8b", "gz"},  {"\x28\xb5\x2f\xfd", "zst"},
                      {"PK\x03\x04", "zip"}, {"ARROW1", "arrow"}, {"\xfd\x37zXZ", "xz"}};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return NULL;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return NULL;
    char head[16] = {0}, foot[4] = {0};
    const char *name = NULL;
    if (pread(descriptor, head, sizeof head, 0) > 0)
        for (size_t i = 0; i < COUNT_OF(signatures); i++)
            if (memcmp(head, signatures[i].start, strlen(signatures[i].start)) == 0)
                name = signatures[i].format;
    /* A CSV header may begin with PAR1, but Parquet ends with it too. */
    if (name == signatures[0].format &&
        (pread(descriptor, foot, sizeof foot, status.st_size - 4) < 0 ||
         memcmp(foot, head, 4) != 0))
        name = NULL;
    close(descriptor);
    return name ? find_format(name) : NULL;
}

static Status decide_format(FileOptions *options, const FormatName *known, const char *path,
                            Error *err) {
    options->format = FORMAT_CSV;
    if (!known || use_format(options, known, known->name, err) == OK) return OK;
    return FAIL_PREFIX(err, "%s: ", path);
}

Status file_options_for_input(FileOptions *options, const char *path, Error *err) {
    if (options->format != FORMAT_UNDECIDED) return OK;
    const FormatName *known = format_of_contents(path);
    return decide_format(options, known ? known : format_of_path(path), path, err);
}

Status file_options_for_output(FileOptions *options, const char *path, Error *err) {
    if (options->format != FORMAT_UNDECIDED) return OK;
    return decide_format(options, format_of_path(path), path, err);
}

static Status set_compression(FileOptions *options, const char *value, Error *err) {
    (void)err;
    options->parquet.compression = value;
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
    FileFormat format;
    bool only_for_writing;
    Status (*set)(FileOptions *options, const char *value, Error *err);
} OPTIONS[] = {
    {"compression", FORMAT_PARQUET, true, set_compression},
    {"metadata", FORMAT_PARQUET, true, set_metadata},
    {"row_group_size", FORMAT_PARQUET, true, set_row_group},
};

static const char *format_title(FileFormat format) {
    return format == FORMAT_PARQUET ? "Parquet" : "JSON";
}

Status file_options_set(FileOptions *options, FileUse use, const char *name, const char *value,
                        Error *err) {
    if (options->format == FORMAT_CSV)
        return csv_set_option(&options->csv, use == FILE_READ ? CSV_READING : CSV_WRITING, name,
                              value, err);
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++) {
        if (OPTIONS[i].format != options->format) continue;
        if (OPTIONS[i].only_for_writing && use == FILE_READ) continue;
        suggestion_offer(&suggestion, OPTIONS[i].name);
        if (strcasecmp(name, OPTIONS[i].name) != 0) continue;
        if (!value) return FAIL(err, STATE_SYNTAX, "option \"%s\" needs a value", name);
        if (OPTIONS[i].set(options, value, err) == OK) return OK;
        return FAIL_PREFIX(err, "option \"%s\": ", name);
    }
    error_fill(err, STATE_BAD_ARGUMENT, "there is no option \"%s\" for %s %s", name,
               use == FILE_READ ? "reading" : "writing", format_title(options->format));
    return suggestion.nearest ? FAIL_HINT(err, "Did you mean \"%s\"?", suggestion.nearest) : FAILED;
}

bool file_options_read_alike(const FileOptions *a, const FileOptions *b) {
    return a->format == b->format && csv_options_equal(&a->csv, &b->csv);
}

Status file_open_source(Query *query, Arena *arena, const char *path, const FileOptions *options,
                        Source **out, Error *err) {
    switch (options->format) {
    case FORMAT_CSV: return csv_open(query, arena, path, &options->csv, out, err);
    case FORMAT_PARQUET: return parquet_open(query, arena, path, out, err);
    default: return FAIL(err, STATE_NOT_SUPPORTED, "%s: reading JSON is not supported", path);
    }
}

Status file_create_sink(Query *query, const Schema *schema, const FileOptions *options,
                        OutputFile *file, Sink **out, Error *err) {
    Arena *arena = query->arena;
    switch (options->format) {
    case FORMAT_CSV: return csv_create_sink(query, arena, schema, &options->csv, file, out, err);
    case FORMAT_PARQUET:
        return parquet_create_sink(query, arena, schema, &options->parquet, file, out, err);
    default: return json_create_sink(query, arena, schema, file, out, err);
    }
}
