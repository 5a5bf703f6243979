/* The small numbers are the field ids of parquet.thrift. */
#include "format/parquet/page_index.h"

enum { BOUNDARY_UNORDERED = 0 };

static Status check_index(bool sound, Error *err) {
    return sound ? OK : FAIL_DAMAGED(err, "its page index cannot be read");
}

static PageLocation parse_location(ThriftReader *in) {
    PageLocation page = {NOT_STATED, NOT_STATED, 0};
    for (ThriftField field = {0}; thrift_next_field(in, &field);) {
        switch (field.id) {
        case 1: page.offset = thrift_i64(in, field); break;
        case 2: page.bytes = thrift_i32(in, field); break;
        case 3: page.first_row = thrift_i64(in, field); break;
        default: thrift_skip(in, field);
        }
    }
    return page;
}

static bool follows(const PageLocations *pages, PageLocation page) {
    if (pages->count == 0) return page.first_row == 0 && page.offset >= MAGIC_BYTES;
    const PageLocation *last = &pages->items[pages->count - 1];
    return page.first_row >= last->first_row && page.offset > last->offset;
}

Status offset_index_parse(Arena *arena, Bytes bytes, int64_t row_count, PageLocations *out,
                          Error *err) {
    ThriftReader reader = {bytes.data, bytes.data + bytes.length, false}, *in = &reader;
    *out = (PageLocations){0};
    for (ThriftField field = {0}; thrift_next_field(in, &field);) {
        if (field.id != 1) {
            thrift_skip(in, field);
            continue;
        }
        for (size_t left = thrift_struct_list(in, field); left; left--) {
            PageLocation page = parse_location(in);
            TRY(check_index(follows(out, page) && page.first_row <= row_count, err));
            TRY(LIST_PUSH(arena, *out, page, err));
        }
    }
    return check_index(!in->broken && out->count, err);
}

static void parse_page_item(ThriftReader *in, int id, ThriftField item, ChunkStatistics *page) {
    switch (id) {
    case 1: page->only_nulls = thrift_bool_item(in); break;
    case 2: page->min = thrift_binary(in, item); break;
    case 3: page->max = thrift_binary(in, item); break;
    default: page->null_count = thrift_i64(in, item); break;
    }
}

Status column_index_parse(Bytes bytes, int page_count, ChunkStatistics *out, Error *err) {
    ThriftReader reader = {bytes.data, bytes.data + bytes.length, false}, *in = &reader;
    for (int i = 0; i < page_count; i++) out[i] = statistics_unstated();
    for (ThriftField field = {0}, item; thrift_next_field(in, &field);) {
        if (field.id < 1 || field.id == 4 || field.id > 5) {
            thrift_skip(in, field);
            continue;
        }
        TRY(check_index(thrift_list(in, field, &item) == (size_t)page_count, err));
        for (int i = 0; i < page_count; i++) parse_page_item(in, field.id, item, &out[i]);
    }
    for (int i = 0; i < page_count; i++)
        if (out[i].only_nulls) out[i].min = out[i].max = (Bytes){0};
    return check_index(!in->broken, err);
}

Status offset_index_write(const PageLocations *pages, Buffer *buffer, Error *err) {
    ThriftWriter writer = {.out = buffer, .err = err}, *out = &writer;
    thrift_put_list(out, 1, THRIFT_STRUCT, (size_t)pages->count);
    for (int i = 0; i < pages->count; i++) {
        thrift_begin_struct(out, THRIFT_ITEM);
        thrift_put_i64(out, 1, pages->items[i].offset);
        thrift_put_i32(out, 2, pages->items[i].bytes);
        thrift_put_i64(out, 3, pages->items[i].first_row);
        thrift_end_struct(out);
    }
    return thrift_finish(out);
}

Status column_index_write(const ChunkStatistics *pages, int page_count, Buffer *buffer,
                          Error *err) {
    ThriftWriter writer = {.out = buffer, .err = err}, *out = &writer;
    size_t count = (size_t)page_count;
    thrift_put_list(out, 1, THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++)
        thrift_put_i8(out, THRIFT_ITEM, pages[i].only_nulls ? THRIFT_TRUE : THRIFT_FALSE);
    thrift_put_list(out, 2, THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++)
        thrift_put_binary(out, THRIFT_ITEM, pages[i].min.data, pages[i].min.length);
    thrift_put_list(out, 3, THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++)
        thrift_put_binary(out, THRIFT_ITEM, pages[i].max.data, pages[i].max.length);
    thrift_put_i32(out, 4, BOUNDARY_UNORDERED);
    thrift_put_list(out, 5, THRIFT_I64, count);
    for (size_t i = 0; i < count; i++) thrift_put_i64(out, THRIFT_ITEM, pages[i].null_count);
    return thrift_finish(out);
}
