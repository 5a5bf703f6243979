#include "format/parquet/read/bloom_filter.h"

#include "column/uuid.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BLOCK_WORDS = 8, BLOCK_BYTES = 4 * BLOCK_WORDS, MAX_HEADER_BYTES = 64 };

/* The value as the file would hold it, without a string's length. Absent for forms in which equal
 * values can differ, such as floats. `room` holds 16 bytes. */
static Bytes stored_bytes(const ColumnForm *form, const Value *value, uint8_t *room) {
    Storage storage = type_storage(form->type);
    if (storage == STORAGE_TEXT)
        return (Bytes){(const uint8_t *)text_data(&value->as.text), value->as.text.length};
    if (storage != STORAGE_INT32 && storage != STORAGE_INT64 && storage != STORAGE_INT128)
        return (Bytes){0};
    Int128 held = value_to_integer(value);
    switch (form->conversion) {
    case CONVERT_COPY:
    case CONVERT_SIGNED_32:
    case CONVERT_UNSIGNED_32:
    case CONVERT_SIGNED_64:
    case CONVERT_UNSIGNED_64:
        memcpy(room, &held, sizeof held);
        return (Bytes){room, form->stored_width};
    case CONVERT_UUID: uuid_to_bytes(held, room); return (Bytes){room, UUID_BYTES};
    case CONVERT_FIXED_DECIMAL:
        if (form->stored_width > sizeof held) return (Bytes){0};
        for (size_t i = form->stored_width; i-- > 0; held >>= 8) room[i] = (uint8_t)held;
        return (Bytes){room, form->stored_width};
    default: return (Bytes){0};
    }
}

/* Where the bits lie; nowhere unless the algorithm, hash and compression are each the first. */
static Extent find_bits(const BloomFilter *filter) {
    uint8_t header[MAX_HEADER_BYTES];
    int64_t limit = filter->file->footer_offset;
    size_t length = (size_t)MIN(limit - filter->offset, MAX_HEADER_BYTES);
    Error unused;
    if (parquet_file_read(filter->file, filter->offset, length, header, &unused) != OK)
        return (Extent){0};
    ThriftReader reader = {header, header + length, false}, *in = &reader;
    Extent bits = {0};
    int known_choices = 0;
    for (ThriftField field = {0}; thrift_next_field(in, &field);) {
        if (field.id == 1)
            bits.bytes = thrift_i32(in, field);
        else if (field.id <= 4 && thrift_struct(in, field))
            known_choices += thrift_choice(in) == 1;
        else
            thrift_skip(in, field);
    }
    bits.offset = filter->offset + (in->at - header);
    bool sound = !in->broken && known_choices == 3 && bits.bytes > 0 &&
                 bits.bytes % BLOCK_BYTES == 0 && bits.bytes <= limit - bits.offset;
    return sound ? bits : (Extent){0};
}

static bool may_contain(const ValueSet *set, const Value *value) {
    static const uint32_t SALTS[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    const BloomFilter *filter = (const BloomFilter *)set;
    if (!type_equal(value->type, filter->form->type)) return true;
    uint8_t room[sizeof(Int128)];
    Bytes stored = stored_bytes(filter->form, value, room);
    Extent bits = stored.data ? find_bits(filter) : (Extent){0};
    if (!bits.bytes) return true;

    uint64_t hash = XXH64(stored.data, stored.length, 0);
    int64_t block = (int64_t)((hash >> 32) * (uint64_t)(bits.bytes / BLOCK_BYTES) >> 32);
    uint32_t words[BLOCK_WORDS];
    Error unused;
    if (parquet_file_read(filter->file, bits.offset + block * BLOCK_BYTES, BLOCK_BYTES, words,
                          &unused) != OK)
        return true;
    for (int i = 0; i < BLOCK_WORDS; i++)
        if (!(words[i] >> ((uint32_t)hash * SALTS[i] >> 27) & 1)) return false;
    return true;
}

BloomFilter bloom_filter_of(const ParquetFile *file, int group, int leaf) {
    const Chunk *chunk = parquet_file_chunk(file, group, leaf);
    int64_t offset = chunk->bloom_offset;
    if (offset < MAGIC_BYTES || offset >= file->footer_offset || chunk->unreachable)
        return (BloomFilter){0};
    return (BloomFilter){{may_contain}, file, &file->forms[leaf], offset};
}
