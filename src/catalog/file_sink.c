#include "catalog/file_sink.h"

#include <unistd.h>

#include "format/json/json.h"
#include "format/set/partition_sink.h"
#include "format/xlsx/xlsx.h"

static Status create_sink(const void *argument, Query *query, Arena *arena, const Schema *schema,
                          OutputFile *file, Sink **out, Error *err) {
    const FileOptions *options = argument;
    if (options->compression &&
        (options->format == FORMAT_PARQUET || options->format == FORMAT_XLSX))
        return FAIL(err, STATE_NOT_SUPPORTED,
                    "%s files are compressed inside, and not written in %s",
                    file_format_title(options->format), compression_name(options->compression));
    TRY(output_file_compress(arena, file, options->compression, err));
    switch (options->format) {
    case FORMAT_PARQUET:
        return parquet_create_sink(query, arena, schema, &options->parquet, file, out, err);
    case FORMAT_JSON: return json_create_sink(query, arena, schema, file, out, err);
    case FORMAT_ARROW:
        return arrow_create_sink(query, arena, schema, &options->arrow, file, out, err);
    case FORMAT_XLSX: return xlsx_create_sink(query, arena, schema, file, out, err);
    default: return csv_create_sink(query, arena, schema, &options->csv, file, out, err);
    }
}

static Status open_folder(Query *query, const char *path, const Schema *schema,
                          const FileOptions *options, Sink **out, Error *err) {
    Arena *arena = query->arena;
    const char *extension = file_options_extension(arena, options);
    Partitioning partitioning = {
        .folder = path,
        .may_replace = options->overwrites,
        .keys = options->partition_by.items,
        .key_count = options->partition_by.count,
        .file_name = extension ? arena_printf(arena, "data.%s", extension) : NULL,
        .make_sink = create_sink,
        .argument = arena_copy(arena, options, 1, sizeof *options),
    };
    TRY(ARENA_CHECK(arena, partitioning.file_name ? partitioning.argument : NULL, err));
    return partition_sink_create(query, arena, schema, &partitioning, out, err);
}

Status file_sink_open(Query *query, const char *path, const Schema *schema,
                      const FileOptions *options, Sink **out, Error *err) {
    if (strcmp(path, "-") == 0 && !query->sandbox)
        return file_sink_adopt(query, STDOUT_FILENO, schema, options, out, err);
    if (options->partition_by.count) return open_folder(query, path, schema, options, out, err);
    OutputFile *file;
    TRY(output_file_open(query->arena, query->sandbox, path, &file, err));
    return create_sink(options, query, query->arena, schema, file, out, err);
}

Status file_sink_adopt(Query *query, int descriptor, const Schema *schema,
                       const FileOptions *options, Sink **out, Error *err) {
    const char *name = descriptor == STDOUT_FILENO ? "standard output" : "the output";
    if (options->partition_by.count)
        return FAIL(err, STATE_BAD_ARGUMENT, "partition_by needs a folder to write to, not %s",
                    name);
    OutputFile *file;
    TRY(output_file_adopt(query->arena, descriptor, name, &file, err));
    return create_sink(options, query, query->arena, schema, file, out, err);
}
