#include "wire/types.h"

static const WireType TYPES[] = {
    {OID_BOOL, 1000, 1, "boolean"},
    {OID_BYTEA, 1001, -1, "bytea"},
    {OID_INT8, 1016, 8, "bigint"},
    {OID_INT2, 1005, 2, "smallint"},
    {OID_INT4, 1007, 4, "integer"},
    {OID_TEXT, 1009, -1, "text"},
    {OID_OID, 1028, 4, "bigint"},
    {OID_FLOAT4, 1021, 4, "real"},
    {OID_FLOAT8, 1022, 8, "double precision"},
    {OID_DATE, 1182, 4, "date"},
    {OID_TIME, 1183, 8, "time"},
    {OID_TIMESTAMP, 1115, 8, "timestamp"},
    {OID_TIMESTAMPTZ, 1185, 8, "timestamptz"},
    {OID_INTERVAL, 1187, 16, "interval"},
    {OID_NUMERIC, 1231, -1, "numeric"},
    {OID_UUID, 2951, 16, "uuid"},
    {OID_JSONB, 3807, -1, "text"},
    {114, 199, -1, "text"},   /* json */
    {18, 1002, 1, "text"},    /* "char" */
    {19, 1003, -1, "text"},   /* name */
    {1042, 1014, -1, "text"}, /* char(n) */
    {1043, 1015, -1, "text"}, /* varchar */
    {OID_UNKNOWN, OID_UNKNOWN, -1, NULL},
};

const WireType *wire_type(Oid oid) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (TYPES[i].oid == oid) return &TYPES[i];
    return NULL;
}

const WireType *wire_element_type(Oid oid) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (TYPES[i].array_oid == oid) return &TYPES[i];
    return NULL;
}

static Oid oid_of(const tenon_column *column) {
    switch (column->type) {
    case TENON_BOOLEAN: return OID_BOOL;
    case TENON_SMALLINT: return OID_INT2;
    case TENON_INTEGER: return OID_INT4;
    case TENON_BIGINT: return OID_INT8;
    case TENON_NUMERIC: return OID_NUMERIC;
    case TENON_REAL: return OID_FLOAT4;
    case TENON_DOUBLE: return OID_FLOAT8;
    case TENON_BYTES: return OID_BYTEA;
    case TENON_DATE: return OID_DATE;
    case TENON_TIME: return OID_TIME;
    case TENON_TIMESTAMP: return column->zoned ? OID_TIMESTAMPTZ : OID_TIMESTAMP;
    case TENON_INTERVAL: return OID_INTERVAL;
    case TENON_UUID: return OID_UUID;
    default: return OID_TEXT;
    }
}

const WireType *wire_type_of(const tenon_column *column) { return wire_type(oid_of(column)); }

int32_t wire_type_modifier(const tenon_column *column) {
    if (column->type != TENON_NUMERIC || !column->precision) return -1;
    return (column->precision << 16 | column->scale) + 4;
}
