/* array_type.h: Arrow's data types, how their arrays are laid out, and which SQL type each is.
 *
 * This, array_import.h and array_export.h know nothing of files, so they serve Arrow's C interface
 * as well. */
#pragma once
#include "column/type.h"

/* Numbered as in Arrow's Schema.fbs. */
typedef enum {
    ARROW_NULL = 1,
    ARROW_INT,
    ARROW_FLOAT,
    ARROW_BINARY,
    ARROW_UTF8,
    ARROW_BOOL,
    ARROW_DECIMAL,
    ARROW_DATE,
    ARROW_TIME,
    ARROW_TIMESTAMP,
    ARROW_INTERVAL,
    ARROW_LIST,
    ARROW_STRUCT,
    ARROW_UNION,
    ARROW_FIXED_BINARY,
    ARROW_FIXED_LIST,
    ARROW_MAP,
    ARROW_DURATION,
    ARROW_LARGE_BINARY,
    ARROW_LARGE_UTF8,
    ARROW_LARGE_LIST,
    ARROW_RUN_END_ENCODED,
    ARROW_BINARY_VIEW,
    ARROW_UTF8_VIEW,
    ARROW_LIST_VIEW,
    ARROW_LARGE_LIST_VIEW,
} ArrowTypeId;

typedef enum { ARROW_SECONDS, ARROW_MILLIS, ARROW_MICROS, ARROW_NANOS } ArrowUnit;

/* Among dates, and among intervals, the width tells the kinds apart. */
typedef struct {
    ArrowTypeId id;
    int64_t width; /* bytes of a value, an offset or a view; 0 for bits */
    bool is_unsigned, zoned;
    ArrowUnit unit;
    int precision, scale;
} ArrowType;

typedef enum {
    ARROW_LAYOUT_NONE,    /* all NULL, and no buffers */
    ARROW_LAYOUT_BITS,    /* validity, values */
    ARROW_LAYOUT_FIXED,   /* likewise */
    ARROW_LAYOUT_OFFSETS, /* validity, offsets, data */
    ARROW_LAYOUT_VIEWS,   /* validity, views, any number of data buffers */
    ARROW_LAYOUT_OTHER,
} ArrowLayout;

ArrowLayout arrow_type_layout(ArrowTypeId id);

/* Gives the SQL type, and returns NULL; or, if its values cannot be read, says what it is. */
const char *arrow_type_to_sql(const ArrowType *arrow, Type *out);
/* For any type but TYPE_NESTED and TYPE_UUID. */
ArrowType arrow_type_from_sql(Type type);
