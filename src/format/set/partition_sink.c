#include "format/set/partition_sink.h"

#include <limits.h>
#include <strings.h>

#include "base/byte_map.h"
#include "base/suggest.h"
#include "column/spelling.h"
#include "format/row_log.h"
#include "format/set/output_folder.h"
#include "format/set/partition_name.h"

/* One worker's rows. */
typedef struct {
    _Alignas(CACHE_LINE_BYTES) LogShelf shelf; /* its arena is NULL until the first rows */
    ByteMap keys;                              /* encoded; numbered as the shelf's logs are */
    LIST(const char *) paths;                  /* likewise */
    RowLog **row_logs;
    Buffer *key, *spelling;
} Sorter;

typedef struct {
    const char *path;
    LIST(const RowLog *) logs;
} Partition;

typedef struct {
    Sink sink;
    Query *query;
    Arena *arena;
    const Schema *schema;
    Partitioning partitioning;
    OutputFolder *folder;
    LogColumns keys, payload;
    Schema file_schema;
    Sorter *sorters;
    LIST(Partition) partitions;
} PartitionSink;

static Status start_sorter(const PartitionSink *sink, Sorter *sorter, Error *err) {
    TRY(log_shelf_create(sink->query, sink->arena, &sorter->shelf, err));
    Arena *arena = sorter->shelf.arena;
    sorter->keys = (ByteMap){.arena = arena, .seed = sink->query->seed};
    TRY(ALLOC_BATCH(arena, sorter->row_logs, err));
    TRY(buffer_create(arena, &sorter->key, err));
    return buffer_create(arena, &sorter->spelling, err);
}

static Status fail_too_many(Error *err) {
    error_fill(err, STATE_LIMIT, "there would be more than %d partitions", MAX_PARTITIONS);
    return FAIL_HINT(err, "Partition by something coarser, such as the month instead of the time.");
}

static Status add_partition(const PartitionSink *sink, Sorter *sorter, const Batch *batch,
                            uint32_t row, Error *err) {
    if (sorter->paths.count == MAX_PARTITIONS) return fail_too_many(err);
    Buffer *path = sorter->key, *spelling = sorter->spelling;
    path->length = 0;
    for (int i = 0; i < sink->keys.count; i++) {
        const Column *column = &sink->schema->items[sink->keys.positions[i]];
        Value value = vector_value(&batch->columns[sink->keys.positions[i]], column->type, row);
        spelling->length = 0;
        TRY(buffer_reserve(spelling, 0, err));
        if (!value.is_null) TRY(spelling_append(spelling, &value, err));
        Cursor text = {spelling->data, spelling->data + spelling->length};
        size_t before = path->length;
        if (spelling->length <= NAME_MAX)
            TRY(partition_name_append(path, column->name, value.is_null ? NULL : &text, err));
        if (spelling->length > NAME_MAX || path->length - before - 1 > NAME_MAX)
            return FAIL(err, STATE_LIMIT,
                        "the value \"%.*s\" of column \"%s\" is too long for the name of a folder",
                        spelling_quoted_length(text.at, spelling->length), text.at, column->name);
    }
    Arena *arena = sorter->shelf.arena;
    const char *whole = arena_printf(arena, "%s%s", path->data, sink->partitioning.file_name);
    TRY(ARENA_CHECK(arena, whole, err));
    TRY(LIST_PUSH(arena, sorter->paths, whole, err));
    RowLog *log;
    return row_log_create(&sorter->shelf, &log, err);
}

static Status write_batch(Sink *base, int worker_id, size_t morsel, const Batch *batch,
                          Error *err) {
    const PartitionSink *sink = (const PartitionSink *)base;
    Sorter *sorter = &sink->sorters[worker_id];
    if (!sorter->shelf.arena) TRY(start_sorter(sink, sorter, err));
    for (uint32_t row = 0; row < batch->count; row++) {
        int number;
        sorter->key->length = 0;
        TRY(row_log_encode(sorter->key, &sink->keys, batch, row, err));
        TRY(byte_map_add(&sorter->keys, sorter->key->data, sorter->key->length, &number, err));
        if (number == sorter->paths.count) TRY(add_partition(sink, sorter, batch, row, err));
        sorter->row_logs[row] = sorter->shelf.logs.items[number];
    }
    return row_log_append(&sorter->shelf, sorter->row_logs, morsel, &sink->payload, batch, err);
}

typedef struct {
    Query *query; /* the statement's */
    Sink *sink;
} FileWriter;

static Status write_to_file(void *argument, const Batch *batch, Error *err) {
    const FileWriter *writer = argument;
    TRY(query_check_running(writer->query, err));
    return writer->sink->ops->write(writer->sink, 0, 0, batch, err);
}

static Status write_file(const PartitionSink *sink, Arena *arena, const Partition *partition,
                         Error *err) {
    const char *path;
    OutputFile *file;
    FileWriter writer = {.query = sink->query};
    TRY(output_folder_prepare(sink->folder, arena, partition->path, &path, err));
    TRY(output_file_open(arena, sink->query->sandbox, path, &file, err));
    TRY(sink->partitioning.make_sink(sink->partitioning.argument, sink->query, arena,
                                     &sink->file_schema, file, &writer.sink, err));
    TRY(row_log_replay(arena, partition->logs.items, partition->logs.count, &sink->payload,
                       write_to_file, &writer, err));
    TRY(writer.sink->ops->end_morsel(writer.sink, 0, 0, err));
    return writer.sink->ops->finish(writer.sink, err);
}

static Status write_partition(void *argument, int worker_id, size_t number, Error *err) {
    (void)worker_id;
    const PartitionSink *sink = argument;
    Arena *arena;
    TRY(arena_create_child(sink->arena, &arena, err));
    Status status = write_file(sink, arena, &sink->partitions.items[number], err);
    arena_destroy(arena);
    return status;
}

static Status finish(Sink *base, Error *err) {
    PartitionSink *sink = (PartitionSink *)base;
    ByteMap paths = {.arena = sink->arena, .seed = sink->query->seed};
    for (const Sorter *sorter = sink->sorters; sorter < sink->sorters + sink->query->worker_count;
         sorter++) {
        for (int i = 0, number; i < sorter->paths.count; i++) {
            const char *path = sorter->paths.items[i];
            TRY(byte_map_add(&paths, path, strlen(path), &number, err));
            if (number == MAX_PARTITIONS) return fail_too_many(err);
            if (number == sink->partitions.count)
                TRY(LIST_PUSH(sink->arena, sink->partitions, (Partition){.path = path}, err));
            TRY(LIST_PUSH(sink->arena, sink->partitions.items[number].logs,
                          sorter->shelf.logs.items[i], err));
        }
    }
    TRY(query_parallel(sink->query, (size_t)sink->partitions.count, write_partition, sink, err));
    return output_folder_commit(sink->folder, err);
}

static Status find_key(const Schema *schema, const char *name, int *out, Error *err) {
    Suggestion suggestion = {.typed = name};
    *out = -1;
    for (int i = 0; i < schema->count; i++) {
        suggestion_offer(&suggestion, schema->items[i].name);
        if (strcasecmp(schema->items[i].name, name) != 0) continue;
        if (*out >= 0)
            return FAIL(err, STATE_AMBIGUOUS_COLUMN, "the partition column \"%s\" is ambiguous",
                        name);
        *out = i;
    }
    if (*out >= 0 && schema->items[*out].type.id == TYPE_NESTED)
        return FAIL(err, STATE_NOT_SUPPORTED, "cannot partition by the nested column \"%s\"", name);
    if (*out >= 0) return OK;
    error_fill(err, STATE_UNKNOWN_COLUMN, "the partition column \"%s\" does not exist", name);
    return suggestion.nearest ? FAIL_HINT(err, "Did you mean \"%s\"?", suggestion.nearest) : FAILED;
}

/* One list holds the keys, and then the other columns. */
static Status divide_columns(PartitionSink *sink, Error *err) {
    const Schema *schema = sink->schema;
    int key_count = sink->partitioning.key_count, count = key_count, *positions;
    bool *is_key;
    TRY(ALLOC(sink->arena, positions, (size_t)(schema->count + key_count), err));
    TRY(ALLOC(sink->arena, is_key, (size_t)schema->count, err));
    for (int i = 0; i < key_count; i++) {
        const char *name = sink->partitioning.keys[i];
        TRY(find_key(schema, name, &positions[i], err));
        if (is_key[positions[i]])
            return FAIL(err, STATE_DUPLICATE_COLUMN, "the partition column \"%s\" is named twice",
                        name);
        is_key[positions[i]] = true;
    }
    for (int i = 0; i < schema->count; i++) {
        if (is_key[i]) continue;
        positions[count++] = i;
        TRY(LIST_PUSH(sink->arena, sink->file_schema, schema->items[i], err));
    }
    if (count == key_count)
        return FAIL(err, STATE_BAD_ARGUMENT,
                    "every column is a partition column, so the files would have none");
    TRY(log_columns_create(sink->arena, schema, positions, key_count, &sink->keys, err));
    return log_columns_create(sink->arena, schema, positions + key_count, count - key_count,
                              &sink->payload, err);
}

Status partition_sink_create(Query *query, Arena *arena, const Schema *schema,
                             const Partitioning *partitioning, Sink **out, Error *err) {
    static const SinkOps ops = {.write = write_batch, .finish = finish};
    PartitionSink *sink;
    TRY(ALLOC(arena, sink, 1, err));
    *sink = (PartitionSink){.sink = {.ops = &ops, .keeps_order = true},
                            .query = query,
                            .arena = arena,
                            .schema = schema,
                            .partitioning = *partitioning};
    TRY(divide_columns(sink, err));
    TRY(ALLOC(arena, sink->sorters, (size_t)query->worker_count, err));
    *out = &sink->sink;
    return output_folder_open(arena, query->sandbox, partitioning->folder,
                              partitioning->may_replace, &sink->folder, err);
}
