/* ipc_message.h: one message of an Arrow IPC file, and the arrays in its body.
 *
 * One thread uses a message, and reads one after another into it. Errors do not name the file. */
#pragma once
#include "format/arrow/array_import.h"
#include "format/arrow/ipc_schema.h"
#include "format/input_file.h"

typedef struct {
    const InputFile *file;
    Arena *arena;
    Buffer *head, *stored;
    Expander *expanders[2]; /* by codec, made on first use */

    IpcMessageKind kind;
    int64_t version;
    FlatBuffer flat;
    FlatTable header;
    uint64_t body_offset, body_bytes;
    /* Of a batch, or of a dictionary's values. */
    FlatTable batch;
    int64_t row_count;
    bool is_compressed;
} IpcMessage;

MUST_CHECK Status ipc_message_create(Arena *arena, const InputFile *file, IpcMessage **out,
                                     Error *err);
/* At the end of the file, or at the mark that ends a stream, the kind is IPC_END. */
MUST_CHECK Status ipc_message_read(IpcMessage *message, uint64_t offset, Error *err);

/* An array's buffers, and the memory that holds them. */
typedef struct IpcArray {
    ArrowBuffers buffers;
    Buffer *validity, *values, *data, *data_list;
    struct IpcArray *children;
} IpcArray;

MUST_CHECK Status ipc_array_create(Arena *arena, const ArrowType *type, IpcArray *out, Error *err);
/* Reads what the rows from `first` up to `end` need; of a compressed batch, that is all. */
MUST_CHECK Status ipc_array_load(IpcArray *array, IpcMessage *message, const ArrowType *type,
                                 IpcPlace place, int64_t first, int64_t end, Error *err);
