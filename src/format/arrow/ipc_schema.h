/* ipc_schema.h: the Schema table of Arrow's IPC format. */
#pragma once
#include "base/query.h"
#include "column/schema.h"
#include "format/arrow/array_type.h"
#include "format/arrow/ipc.h"

/* A place in a batch's lists. Each array of views before it adds its data buffers to `buffer`. */
typedef struct {
    size_t node, buffer, view_array;
} IpcPlace;

typedef struct {
    const char *name;
    ArrowType type;
    IpcPlace place;
    bool has_dictionary; /* then `type` is that of its values */
    int64_t dictionary_id;
    ArrowType index_type;
} IpcField;
typedef LIST(IpcField) IpcFields;

/* An error does not name the file. */
MUST_CHECK Status ipc_schema_read(Isa isa, Arena *arena, FlatTable schema, int64_t version,
                                  IpcFields *out, Error *err);
void ipc_schema_write(FlatBuilder *builder, FlatLink link, const Schema *schema,
                      const char **names);
