#include "format/parquet/thrift.h"

#include "kernel/varint.h"

enum { MAX_SKIP_DEPTH = 32, LONG_LIST = 15 };

/* Returns false, for the caller to pass on. */
static bool give_up(ThriftReader *in) {
    in->broken = true;
    in->at = in->end;
    return false;
}

static bool expect(ThriftReader *in, bool condition) { return condition || give_up(in); }

static uint8_t read_byte(ThriftReader *in) { return expect(in, in->at < in->end) ? *in->at++ : 0; }

static uint64_t read_varint(ThriftReader *in) {
    uint64_t value = 0;
    expect(in, varint_read(&in->at, in->end, &value));
    return value;
}

/* A count of things that take a byte or more each. */
static size_t checked_count(ThriftReader *in, uint64_t count) {
    return expect(in, count <= (size_t)(in->end - in->at)) ? count : 0;
}

static Bytes read_bytes(ThriftReader *in, uint64_t length) {
    length = checked_count(in, length);
    in->at += length;
    return (Bytes){in->at - length, length};
}

static size_t read_list_header(ThriftReader *in, ThriftType *item_type) {
    uint8_t header = read_byte(in);
    *item_type = header & 15;
    return checked_count(in, header >> 4 == LONG_LIST ? read_varint(in) : header >> 4);
}

bool thrift_next_field(ThriftReader *in, ThriftField *field) {
    uint8_t header = read_byte(in);
    field->type = header & 15;
    if (field->type == THRIFT_STOP) return false;
    field->id = (int16_t)(header >> 4 ? field->id + (header >> 4) : zigzag_decode(read_varint(in)));
    return !in->broken;
}

static void skip_value(ThriftReader *in, ThriftType type, int depth);

/* A boolean lies in a field's header, but takes a byte of its own in a container. */
static void skip_item(ThriftReader *in, ThriftType type, int depth) {
    skip_value(in, type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_I8 : type, depth);
}

static void skip_value(ThriftReader *in, ThriftType type, int depth) {
    if (!expect(in, depth < MAX_SKIP_DEPTH)) return;
    switch (type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE: break;
    case THRIFT_I8: read_byte(in); break;
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64: read_varint(in); break;
    case THRIFT_DOUBLE: read_bytes(in, 8); break;
    case THRIFT_UUID: read_bytes(in, 16); break;
    case THRIFT_BINARY: read_bytes(in, read_varint(in)); break;
    case THRIFT_LIST:
    case THRIFT_SET: {
        ThriftType item_type;
        for (size_t left = read_list_header(in, &item_type); left && !in->broken; left--)
            skip_item(in, item_type, depth + 1);
        break;
    }
    case THRIFT_MAP: {
        size_t left = checked_count(in, read_varint(in));
        for (uint8_t types = left ? read_byte(in) : 0; left && !in->broken; left--) {
            skip_item(in, types >> 4, depth + 1);
            skip_item(in, types & 15, depth + 1);
        }
        break;
    }
    case THRIFT_STRUCT:
        for (ThriftField field = {0}; thrift_next_field(in, &field);)
            skip_value(in, field.type, depth + 1);
        break;
    default: give_up(in); break;
    }
}

void thrift_skip(ThriftReader *in, ThriftField field) { skip_value(in, field.type, 0); }

bool thrift_bool(ThriftReader *in, ThriftField field) {
    expect(in, field.type == THRIFT_TRUE || field.type == THRIFT_FALSE);
    return field.type == THRIFT_TRUE;
}

int64_t thrift_i64(ThriftReader *in, ThriftField field) {
    if (field.type == THRIFT_I8) return (int8_t)read_byte(in);
    expect(in, field.type >= THRIFT_I16 && field.type <= THRIFT_I64);
    return zigzag_decode(read_varint(in));
}

int32_t thrift_i32(ThriftReader *in, ThriftField field) {
    int64_t value = thrift_i64(in, field);
    return expect(in, value == (int32_t)value) ? (int32_t)value : 0;
}

Bytes thrift_binary(ThriftReader *in, ThriftField field) {
    expect(in, field.type == THRIFT_BINARY);
    return read_bytes(in, read_varint(in));
}

bool thrift_struct(ThriftReader *in, ThriftField field) {
    return expect(in, field.type == THRIFT_STRUCT);
}

int thrift_choice(ThriftReader *in) {
    int choice = 0;
    for (ThriftField field = {0}; thrift_next_field(in, &field); thrift_skip(in, field))
        choice = field.id;
    return choice;
}

size_t thrift_list(ThriftReader *in, ThriftField field, ThriftField *item) {
    expect(in, field.type == THRIFT_LIST);
    item->id = THRIFT_ITEM;
    return read_list_header(in, &item->type);
}

bool thrift_bool_item(ThriftReader *in) { return read_byte(in) == THRIFT_TRUE; }

size_t thrift_struct_list(ThriftReader *in, ThriftField field) {
    ThriftField item;
    size_t count = thrift_list(in, field, &item);
    return expect(in, count == 0 || item.type == THRIFT_STRUCT) ? count : 0;
}

static void put_bytes(ThriftWriter *writer, const void *bytes, size_t length) {
    if (writer->status == OK)
        writer->status = buffer_append(writer->out, bytes, length, writer->err);
}

static void put_byte(ThriftWriter *writer, uint8_t byte) { put_bytes(writer, &byte, 1); }

static void put_varint(ThriftWriter *writer, uint64_t value) {
    uint8_t bytes[VARINT_MAX_BYTES];
    put_bytes(writer, bytes, (size_t)(varint_write(bytes, value) - bytes));
}

static void put_field(ThriftWriter *writer, int id, ThriftType type) {
    if (id == THRIFT_ITEM) return;
    int step = id - writer->last_ids[writer->depth];
    assert(step > 0);
    writer->last_ids[writer->depth] = id;
    put_byte(writer, (uint8_t)((step <= 15 ? step << 4 : 0) | (int)type));
    if (step > 15) put_varint(writer, zigzag_encode(id));
}

void thrift_put_bool(ThriftWriter *writer, int id, bool value) {
    put_field(writer, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_i8(ThriftWriter *writer, int id, int8_t value) {
    put_field(writer, id, THRIFT_I8);
    put_byte(writer, (uint8_t)value);
}

void thrift_put_i32(ThriftWriter *writer, int id, int32_t value) {
    put_field(writer, id, THRIFT_I32);
    put_varint(writer, zigzag_encode(value));
}

void thrift_put_i64(ThriftWriter *writer, int id, int64_t value) {
    put_field(writer, id, THRIFT_I64);
    put_varint(writer, zigzag_encode(value));
}

void thrift_put_binary(ThriftWriter *writer, int id, const void *data, size_t length) {
    put_field(writer, id, THRIFT_BINARY);
    put_varint(writer, length);
    put_bytes(writer, data, length);
}

void thrift_put_list(ThriftWriter *writer, int id, ThriftType item_type, size_t count) {
    put_field(writer, id, THRIFT_LIST);
    put_byte(writer, (uint8_t)(MIN(count, LONG_LIST) << 4 | item_type));
    if (count >= LONG_LIST) put_varint(writer, count);
}

void thrift_begin_struct(ThriftWriter *writer, int id) {
    put_field(writer, id, THRIFT_STRUCT);
    writer->depth++;
    assert(writer->depth < THRIFT_MAX_WRITE_DEPTH);
    writer->last_ids[writer->depth] = 0;
}

void thrift_end_struct(ThriftWriter *writer) {
    put_byte(writer, THRIFT_STOP);
    writer->depth--;
}

void thrift_put_empty_struct(ThriftWriter *writer, int id) {
    thrift_begin_struct(writer, id);
    thrift_end_struct(writer);
}

Status thrift_finish(ThriftWriter *writer) {
    assert(writer->depth == 0);
    put_byte(writer, THRIFT_STOP);
    return writer->status;
}
