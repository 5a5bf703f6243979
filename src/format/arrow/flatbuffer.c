#include "format/arrow/flatbuffer.h"

#include "kernel/unaligned.h"

/* Tables are written with 8 bytes for each field, which aligns any of them. */
enum { LINK_BYTES = 4, SLOT_BYTES = 8, VTABLE_HEAD_BYTES = 4 };

static uint64_t load(FlatBuffer *buffer, size_t at, size_t width) {
    if (at <= buffer->length && width <= buffer->length - at)
        return load_unsigned(buffer->data + at, width);
    buffer->is_damaged = true;
    return 0;
}

static size_t follow(FlatBuffer *buffer, size_t link) {
    return link + load(buffer, link, LINK_BYTES);
}

/* 0 if the field is absent. */
static size_t field_place(FlatTable table, int field) {
    if (!table.at) return 0;
    size_t vtable = table.at - (size_t)(int32_t)load(table.buffer, table.at, LINK_BYTES);
    size_t entry = VTABLE_HEAD_BYTES + 2 * (size_t)field;
    size_t offset =
        entry < load(table.buffer, vtable, 2) ? load(table.buffer, vtable + entry, 2) : 0;
    return offset ? table.at + offset : 0;
}

FlatTable flat_root(FlatBuffer *buffer) { return (FlatTable){buffer, follow(buffer, 0)}; }

int64_t flat_integer(FlatTable table, int field, size_t width, int64_t absent) {
    size_t at = field_place(table, field), unused_bits = 64 - 8 * width;
    return at ? (int64_t)(load(table.buffer, at, width) << unused_bits) >> unused_bits : absent;
}

FlatTable flat_table(FlatTable table, int field) {
    size_t at = field_place(table, field);
    return (FlatTable){table.buffer, at ? follow(table.buffer, at) : 0};
}

FlatVector flat_vector(FlatTable table, int field, size_t item_bytes) {
    FlatBuffer *buffer = table.buffer;
    size_t at = flat_table(table, field).at, count = at ? load(buffer, at, LINK_BYTES) : 0;
    if (count && count <= (buffer->length - at - LINK_BYTES) / item_bytes)
        return (FlatVector){buffer, buffer->data + at + LINK_BYTES, count};
    buffer->is_damaged |= count > 0;
    return (FlatVector){buffer, "", 0};
}

FlatVector flat_tables(FlatTable table, int field) { return flat_vector(table, field, LINK_BYTES); }

FlatTable flat_tables_at(FlatVector tables, size_t index) {
    size_t link = (size_t)(tables.items - tables.buffer->data) + index * LINK_BYTES;
    return (FlatTable){tables.buffer, follow(tables.buffer, link)};
}

static void put(FlatBuilder *builder, const void *bytes, size_t length) {
    if (builder->status == OK && length)
        builder->status = buffer_append(builder->bytes, bytes, length, builder->err);
}

static void put_integer(FlatBuilder *builder, uint64_t value, size_t width) {
    put(builder, &value, width);
}

static void pad(FlatBuilder *builder, size_t ahead_bytes) {
    put_integer(builder, 0, -(builder->bytes->length + ahead_bytes) % SLOT_BYTES);
}

/* Tables and vectors both start with 4 bytes, after which their contents are aligned. */
static size_t begin(FlatBuilder *builder, FlatLink link) {
    pad(builder, LINK_BYTES);
    size_t at = builder->bytes->length;
    if (builder->status == OK) store_unsigned(builder->bytes->data + link, LINK_BYTES, at - link);
    return at;
}

size_t flat_add_table(FlatBuilder *builder, FlatLink link, const int64_t *fields, int count) {
    if (link == FLAT_ROOT) put_integer(builder, 0, LINK_BYTES);
    pad(builder, 0);
    size_t vtable = builder->bytes->length;
    put_integer(builder, VTABLE_HEAD_BYTES + 2 * (size_t)count, 2);
    put_integer(builder, flat_field_link(0, count), 2);
    for (int i = 0; i < count; i++)
        put_integer(builder, fields[i] == FLAT_ABSENT ? 0 : flat_field_link(0, i), 2);
    size_t table = begin(builder, link);
    put_integer(builder, table - vtable, LINK_BYTES);
    put(builder, fields, (size_t)count * SLOT_BYTES);
    return table;
}

FlatLink flat_field_link(size_t table, int field) {
    return table + LINK_BYTES + (size_t)field * SLOT_BYTES;
}

size_t flat_add_tables(FlatBuilder *builder, FlatLink link, size_t count) {
    size_t tables = begin(builder, link);
    put_integer(builder, count, LINK_BYTES);
    for (size_t i = 0; i < count; i++) put_integer(builder, 0, LINK_BYTES);
    return tables;
}

FlatLink flat_item_link(size_t tables, size_t index) { return tables + (index + 1) * LINK_BYTES; }

void flat_add_vector(FlatBuilder *builder, FlatLink link, const void *items, size_t count,
                     size_t item_bytes) {
    begin(builder, link);
    put_integer(builder, count, LINK_BYTES);
    put(builder, items, count * item_bytes);
    put_integer(builder, 0, 1);
}

Status flat_finish(FlatBuilder *builder) {
    pad(builder, 0);
    return builder->status;
}
