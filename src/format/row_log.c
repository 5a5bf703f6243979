/* A row is its morsel's number, then for each column a NULL flag and, unless that is set, the
 * value; text has its length first. */
#include "format/row_log.h"

#include "kernel/unaligned.h"

enum { EXTENT_BYTES = 120 << 10, MORSEL_BYTES = 6, WIDEST_VALUE_BYTES = 16 };

enum { LOGS_SHARE_OF_MEMORY = 8, MAX_SHELF_BYTES = 256 << 20 };

Status log_columns_create(Arena *arena, const Schema *schema, const int *positions, int count,
                          LogColumns *out, Error *err) {
    size_t *widths;
    TRY(ALLOC(arena, widths, (size_t)count, err));
    for (int i = 0; i < count; i++) {
        Type type = schema->items[positions[i]].type;
        widths[i] = type_storage(type) == STORAGE_TEXT ? 0 : type_width(type);
    }
    *out = (LogColumns){positions, widths, count};
    return OK;
}

Status log_shelf_create(const Query *query, Arena *parent, LogShelf *out, Error *err) {
    size_t share = memory_limit(query->memory) / LOGS_SHARE_OF_MEMORY / (size_t)query->worker_count;
    *out = (LogShelf){.query = query, .limit_bytes = MIN(share, MAX_SHELF_BYTES)};
    return arena_create_child(parent, &out->arena, err);
}

Status row_log_create(LogShelf *shelf, RowLog **out, Error *err) {
    TRY(ALLOC(shelf->arena, *out, 1, err));
    (*out)->shelf = shelf;
    TRY(buffer_create(shelf->arena, &(*out)->tail, err));
    return LIST_PUSH(shelf->arena, shelf->logs, *out, err);
}

Status row_log_encode(Buffer *out, const LogColumns *columns, const Batch *batch, uint32_t row,
                      Error *err) {
    for (int i = 0; i < columns->count; i++) {
        const Vector *vector = &batch->columns[columns->positions[i]];
        size_t width = columns->widths[i];
        bool is_null = vector_is_null(vector, row);
        const Text *text = width || is_null ? NULL : vector_text(vector, row);
        TRY(buffer_reserve(out, 1 + (text ? sizeof text->length + text->length : width), err));
        char *to = out->data + out->length;
        *to++ = (char)is_null;
        if (text) {
            to = mempcpy(mempcpy(to, &text->length, sizeof text->length), text_data(text),
                         text->length);
        } else if (!is_null) {
            memcpy(to, (const char *)vector->data + row * width, WIDEST_VALUE_BYTES);
            to += width;
        }
        out->length = (size_t)(to - out->data);
    }
    return OK;
}

/* Makes an extent of the tail. Half of a shelf's memory is for extents, and half for tails. */
static Status seal(LogShelf *shelf, RowLog *log, Error *err) {
    LogExtent extent = {.length = log->tail->length};
    if (extent.length == 0) return OK;
    if (shelf->kept_bytes + extent.length <= shelf->limit_bytes / 2) {
        shelf->kept_bytes += extent.length;
        extent.bytes = arena_string(shelf->arena, log->tail->data, extent.length);
        TRY(ARENA_CHECK(shelf->arena, extent.bytes, err));
    } else {
        if (!shelf->file) TRY(temp_file_create(shelf->query, shelf->arena, &shelf->file, err));
        TRY(temp_file_append(shelf->file, log->tail->data, extent.length, &extent.offset, err));
    }
    log->tail->length = 0;
    return LIST_PUSH(shelf->arena, log->extents, extent, err);
}

static Status release_tails(LogShelf *shelf, Error *err) {
    for (int i = 0; i < shelf->logs.count; i++) {
        TRY(seal(shelf, shelf->logs.items[i], err));
        buffer_release(shelf->logs.items[i]->tail);
    }
    shelf->tail_bytes = 0;
    return OK;
}

Status row_log_append(LogShelf *shelf, RowLog *const *logs, size_t morsel,
                      const LogColumns *columns, const Batch *batch, Error *err) {
    for (uint32_t row = 0; row < batch->count; row++) {
        Buffer *tail = logs[row]->tail;
        size_t capacity = tail->capacity;
        TRY(buffer_reserve(tail, MORSEL_BYTES, err));
        store_unsigned(tail->data + tail->length, MORSEL_BYTES, morsel);
        tail->length += MORSEL_BYTES;
        TRY(row_log_encode(tail, columns, batch, row, err));
        shelf->tail_bytes += tail->capacity - capacity;
        if (tail->length >= EXTENT_BYTES) TRY(seal(shelf, logs[row], err));
        if (shelf->tail_bytes > shelf->limit_bytes / 2) TRY(release_tails(shelf, err));
    }
    return OK;
}

typedef struct {
    const RowLog *log;
    int next_extent; /* the tail counts as the last */
    Buffer *loaded;
    const char *at, *end; /* equal once the log is finished */
} LogReader;

typedef struct {
    const LogColumns *columns;
    VectorSpace *spaces;
    Vector *vectors;
    uint32_t count;
    BatchHandler *handle;
    void *argument;
} Replay;

static Status next_extent(LogReader *reader, Error *err) {
    const RowLog *log = reader->log;
    int number = reader->next_extent++;
    if (number > log->extents.count || (number == log->extents.count && !log->tail->length))
        return OK;
    LogExtent extent = number < log->extents.count
                           ? log->extents.items[number]
                           : (LogExtent){log->tail->data, 0, log->tail->length};
    if (!extent.bytes) {
        TRY(buffer_reserve(reader->loaded, extent.length, err));
        TRY(temp_file_read(log->shelf->file, extent.offset, reader->loaded->data, extent.length,
                           err));
        extent.bytes = reader->loaded->data;
    }
    reader->at = extent.bytes;
    reader->end = extent.bytes + extent.length;
    return OK;
}

static Status give_batch(Replay *replay, Error *err) {
    Batch batch = {replay->vectors, replay->count};
    if (batch.count == 0) return OK;
    for (int i = 0; i < replay->columns->count; i++) {
        const VectorSpace *space = &replay->spaces[i];
        replay->vectors[i] =
            (Vector){space->data, memchr(space->nulls, 1, batch.count) ? space->nulls : NULL, NULL};
    }
    replay->count = 0;
    return replay->handle(replay->argument, &batch, err);
}

static const char *decode_row(Replay *replay, const char *at) {
    static const char zeros[WIDEST_VALUE_BYTES];
    uint32_t row = replay->count++;
    for (int i = 0; i < replay->columns->count; i++) {
        const VectorSpace *space = &replay->spaces[i];
        size_t width = replay->columns->widths[i];
        bool is_null = *at++;
        space->nulls[row] = is_null;
        if (width || is_null) {
            memcpy((char *)space->data + row * space->width, is_null ? zeros : at,
                   WIDEST_VALUE_BYTES);
            at += is_null ? 0 : width;
        } else {
            uint32_t length = load_u32(at);
            ((Text *)space->data)[row] = text_view_padded(at + sizeof length, length);
            at += sizeof length + length;
        }
    }
    return at;
}

static uint64_t next_morsel(const LogReader *reader) {
    return reader->at == reader->end ? UINT64_MAX : load_unsigned(reader->at, MORSEL_BYTES);
}

/* A batch's text lies in the extents, so it is given out before one is replaced. */
static Status replay_morsel(Replay *replay, LogReader *reader, Error *err) {
    for (uint64_t morsel = next_morsel(reader); next_morsel(reader) == morsel;) {
        reader->at = decode_row(replay, reader->at + MORSEL_BYTES);
        if (replay->count == BATCH_ROWS || reader->at == reader->end) TRY(give_batch(replay, err));
        if (reader->at == reader->end) TRY(next_extent(reader, err));
    }
    return OK;
}

Status row_log_replay(Arena *scratch, const RowLog *const *logs, int count,
                      const LogColumns *columns, BatchHandler *handle, void *argument, Error *err) {
    Replay replay = {.columns = columns, .handle = handle, .argument = argument};
    LogReader *readers;
    TRY(ALLOC(scratch, replay.vectors, (size_t)columns->count, err));
    TRY(ALLOC(scratch, replay.spaces, (size_t)columns->count, err));
    for (int i = 0; i < columns->count; i++) {
        VectorSpace *space = &replay.spaces[i];
        space->width = columns->widths[i] ? columns->widths[i] : sizeof(Text);
        TRY(ARENA_CHECK(scratch, space->data = batch_array(scratch, space->width), err));
        TRY(ALLOC_BATCH(scratch, space->nulls, err));
    }
    TRY(ALLOC(scratch, readers, (size_t)count, err));
    for (int i = 0; i < count; i++) {
        readers[i].log = logs[i];
        TRY(buffer_create(scratch, &readers[i].loaded, err));
        TRY(next_extent(&readers[i], err));
    }
    for (;;) {
        LogReader *first = readers;
        for (int i = 1; i < count; i++)
            if (next_morsel(&readers[i]) < next_morsel(first)) first = &readers[i];
        if (first->at == first->end) return OK;
        TRY(replay_morsel(&replay, first, err));
    }
}
