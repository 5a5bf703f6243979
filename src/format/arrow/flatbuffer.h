/* flatbuffer.h: as much of FlatBuffers as Arrow's metadata needs.
 *
 * Reading checks every place. What is out of bounds reads as absent and marks the buffer damaged,
 * so a caller looks at that once, at the end. Likewise a builder keeps its first failure. */
#pragma once
#include "base/buffer.h"

typedef struct {
    const char *data;
    size_t length;
    bool is_damaged;
} FlatBuffer;

typedef struct {
    FlatBuffer *buffer;
    size_t at; /* 0 if the table is absent, as all its fields then are */
} FlatTable;

/* A vector or a string. */
typedef struct {
    FlatBuffer *buffer;
    const char *items; /* not aligned */
    size_t count;
} FlatVector;

FlatTable flat_root(FlatBuffer *buffer);
/* A signed integer, enum or boolean of `width` bytes. */
int64_t flat_integer(FlatTable table, int field, size_t width, int64_t absent);
FlatTable flat_table(FlatTable table, int field);
FlatVector flat_vector(FlatTable table, int field, size_t item_bytes);
FlatVector flat_tables(FlatTable table, int field);
FlatTable flat_tables_at(FlatVector tables, size_t index);

/* Parents are written before their children. Each thing added is given the link that is to lead to
 * it: a field of a table, an item of a vector of tables, or FLAT_ROOT for the first. */
typedef struct {
    Buffer *bytes; /* starts empty */
    Error *err;
    Status status;
} FlatBuilder;

typedef size_t FlatLink;
enum { FLAT_ROOT = 0 };

#define FLAT_ABSENT INT64_MIN
/* A field for a link, until that is used. */
#define FLAT_LINKED 0

/* Gives the table's place, for flat_field_link. */
size_t flat_add_table(FlatBuilder *builder, FlatLink link, const int64_t *fields, int count);
FlatLink flat_field_link(size_t table, int field);
/* Gives the vector's place, for flat_item_link. */
size_t flat_add_tables(FlatBuilder *builder, FlatLink link, size_t count);
FlatLink flat_item_link(size_t tables, size_t index);
/* A vector of structs, or a string. */
void flat_add_vector(FlatBuilder *builder, FlatLink link, const void *items, size_t count,
                     size_t item_bytes);
/* Pads to a multiple of 8 bytes. */
MUST_CHECK Status flat_finish(FlatBuilder *builder);
