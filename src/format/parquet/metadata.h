/* metadata.h: the footer and page headers of a Parquet file, as far as tenon uses them.
 *
 * Enumerations have the numbers of the format's parquet.thrift. Parsed text and statistics point
 * into the bytes that were parsed. */
#pragma once
#include "format/parquet/thrift.h"

#define PARQUET_MAGIC "PAR1"
enum { MAGIC_BYTES = 4, INTERVAL_BYTES = 12, NOT_STATED = -1 };

#define FAIL_DAMAGED(err, ...) FAIL(err, STATE_DAMAGED, "the file is damaged: " __VA_ARGS__)

typedef enum {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTE_ARRAY,
    PHYSICAL_FIXED,
} PhysicalType;

typedef enum { REPETITION_REQUIRED, REPETITION_OPTIONAL, REPETITION_REPEATED } Repetition;

typedef enum {
    ENCODING_PLAIN = 0,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE = 3,
    ENCODING_DELTA = 5,
    ENCODING_DELTA_LENGTH = 6,
    ENCODING_DELTA_PREFIX = 7,
    ENCODING_DICTIONARY = 8,
    ENCODING_STREAM_SPLIT = 9,
} PageEncoding;

typedef enum {
    CODEC_NONE,
    CODEC_SNAPPY,
    CODEC_GZIP,
    CODEC_LZO,
    CODEC_BROTLI,
    CODEC_LZ4_HADOOP,
    CODEC_ZSTD,
    CODEC_LZ4_RAW,
} Codec;

typedef enum { ORDER_BY_TYPE = 1, ORDER_IEEE_TOTAL } ColumnOrder;

typedef enum { PAGE_DATA, PAGE_INDEX, PAGE_DICTIONARY, PAGE_DATA_V2 } PageType;

typedef enum {
    LOGICAL_NONE = 0,
    LOGICAL_STRING = 1,
    LOGICAL_ENUM = 4,
    LOGICAL_DECIMAL = 5,
    LOGICAL_DATE = 6,
    LOGICAL_TIME = 7,
    LOGICAL_TIMESTAMP = 8,
    LOGICAL_INTERVAL = 9, /* reserved: files say it only in the older annotation */
    LOGICAL_INTEGER = 10,
    LOGICAL_JSON = 12,
    LOGICAL_UUID = 14,
    LOGICAL_FLOAT16 = 15,
} LogicalKind;

typedef enum { LOGICAL_MILLIS = 1, LOGICAL_MICROS, LOGICAL_NANOS } LogicalUnit;

/* Fields that do not apply to the kind are zero. */
typedef struct {
    LogicalKind kind;
    int32_t precision, scale;
    LogicalUnit unit;
    bool utc;
    int32_t bits;
    bool is_signed;
} LogicalType;

/* A column at the top of the schema. */
typedef struct {
    Bytes name;
    bool nested; /* a group or a repeated value; then nothing below applies */
    bool optional;
    PhysicalType physical;
    int32_t fixed_bytes;
    LogicalType logical;
    bool unknown_order; /* its statistics are ordered in a way that we do not know */
    size_t leaf;        /* its chunk's position in a row group */
} Field;

/* Counts may be NOT_STATED. Bounds are plain values, strings without their length. */
typedef struct {
    Bytes min, max;
    bool signed_order; /* from the older fields, which compare any type as signed */
    bool truncated;    /* only for writing */
    int64_t null_count, distinct_count, nan_count;
} ChunkStatistics;

typedef struct {
    Codec codec;
    PageEncoding encoding;                  /* only for writing: that of all data pages */
    bool unreachable;                       /* encrypted, or in another file */
    int64_t value_count;                    /* NULLs included */
    int64_t dictionary_offset, data_offset; /* the former is 0 when not stated */
    int64_t stored_bytes, plain_bytes;      /* with and without compression, headers included */
    int64_t text_bytes;                     /* of all strings, or NOT_STATED */
    ChunkStatistics statistics;
} Chunk;

typedef struct {
    int64_t row_count;
    Chunk *chunks; /* one for each leaf of the schema */
} RowGroup;

typedef struct {
    Field *fields;
    int field_count;
    LIST(RowGroup) groups; /* none is empty */
    int64_t row_count;
    Bytes created_by;
} Footer;

typedef struct {
    PageType type;
    int32_t stored_bytes, plain_bytes; /* of the body, with and without compression */
    int32_t value_count;               /* NULLs included */
    PageEncoding encoding, level_encoding;
    /* A version 2 page starts with these two, and never compresses them. */
    int32_t repetition_bytes, level_bytes;
    bool uncompressed;
    bool has_checksum;
    uint32_t checksum;
} PageHeader;

static inline bool encoding_uses_dictionary(PageEncoding encoding) {
    return encoding == ENCODING_DICTIONARY || encoding == ENCODING_PLAIN_DICTIONARY;
}

/* Where a chunk's first page lies. */
static inline int64_t chunk_offset(const Chunk *chunk) {
    bool dictionary_first = chunk->dictionary_offset >= MAGIC_BYTES &&
                            (chunk->dictionary_offset < chunk->data_offset || !chunk->data_offset);
    return dictionary_first ? chunk->dictionary_offset : chunk->data_offset;
}

/* What an older annotation, a ConvertedType, stands for; decimals come without their digits. */
LogicalType logical_from_converted(int32_t converted);
/* The reverse, or NOT_STATED. */
int32_t logical_to_converted(LogicalType logical);

MUST_CHECK Status footer_parse(Arena *arena, Bytes bytes, Footer *out, Error *err);
/* Returns the header's length, or 0 if `bytes` do not begin with a whole one. */
size_t page_header_parse(Bytes bytes, PageHeader *out);

/* Both append. The footer's fields must be flat, and the page of version 1. */
MUST_CHECK Status footer_write(const Footer *footer, Buffer *out, Error *err);
MUST_CHECK Status page_header_write(const PageHeader *header, Buffer *out, Error *err);
