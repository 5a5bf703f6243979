#include "format/parquet/write/stored_form.h"

#include "kernel/unaligned.h"

#include <stdlib.h>
#include <strings.h>

static Field annotated(PhysicalType physical, LogicalType logical) {
    return (Field){.physical = physical, .logical = logical};
}

static Field field_of(Type type) {
    LogicalType decimal = {LOGICAL_DECIMAL, .precision = type.precision, .scale = type.scale};
    LogicalUnit unit = type.unit == UNIT_MILLIS  ? LOGICAL_MILLIS
                       : type.unit == UNIT_NANOS ? LOGICAL_NANOS
                                                 : LOGICAL_MICROS;
    switch (type.id) {
    case TYPE_BOOLEAN: return (Field){.physical = PHYSICAL_BOOLEAN};
    case TYPE_SMALLINT:
        return annotated(PHYSICAL_INT32,
                         (LogicalType){LOGICAL_INTEGER, .bits = 16, .is_signed = true});
    case TYPE_INTEGER: return (Field){.physical = PHYSICAL_INT32};
    case TYPE_BIGINT: return (Field){.physical = PHYSICAL_INT64};
    case TYPE_NUMERIC:
        if (type.precision <= NUMERIC_INT64_DIGITS) return annotated(PHYSICAL_INT64, decimal);
        return (Field){
            .physical = PHYSICAL_FIXED, .fixed_bytes = sizeof(Int128), .logical = decimal};
    case TYPE_REAL: return (Field){.physical = PHYSICAL_FLOAT};
    case TYPE_DOUBLE: return (Field){.physical = PHYSICAL_DOUBLE};
    case TYPE_BYTES: return (Field){.physical = PHYSICAL_BYTE_ARRAY};
    case TYPE_DATE: return annotated(PHYSICAL_INT32, (LogicalType){.kind = LOGICAL_DATE});
    case TYPE_TIME: return annotated(PHYSICAL_INT64, (LogicalType){LOGICAL_TIME, .unit = unit});
    case TYPE_TIMESTAMP:
        return annotated(PHYSICAL_INT64,
                         (LogicalType){LOGICAL_TIMESTAMP, .unit = unit, .utc = type.zoned});
    case TYPE_INTERVAL:
        return (Field){.physical = PHYSICAL_FIXED,
                       .fixed_bytes = INTERVAL_BYTES,
                       .logical.kind = LOGICAL_INTERVAL};
    default: return annotated(PHYSICAL_BYTE_ARRAY, (LogicalType){.kind = LOGICAL_STRING});
    }
}

static int compare_names(const void *a, const void *b) {
    return strcasecmp((*(const Column *const *)a)->name, (*(const Column *const *)b)->name);
}

static int compare_names_then_places(const void *a, const void *b) {
    const Column *left = *(const Column *const *)a, *right = *(const Column *const *)b;
    int order = compare_names(a, b);
    return order ? order : (left > right) - (left < right);
}

static Status name_fields(Arena *arena, const Schema *schema, Field *fields, Error *err) {
    size_t count = (size_t)schema->count;
    const Column **sorted;
    TRY(ALLOC(arena, sorted, count, err));
    for (size_t i = 0; i < count; i++) sorted[i] = &schema->items[i];
    qsort(sorted, count, sizeof *sorted, compare_names_then_places);
    for (size_t i = 0, number = 0; i < count; i++) {
        Column named = *sorted[i];
        const Column *key = &named;
        bool repeated = i > 0 && compare_names(&sorted[i - 1], &key) == 0;
        if (!repeated) number = 0;
        while (repeated && bsearch(&key, sorted, count, sizeof *sorted, compare_names)) {
            named.name = arena_printf(arena, "%s_%zu", sorted[i]->name, ++number);
            TRY(ARENA_CHECK(arena, named.name, err));
        }
        fields[sorted[i] - schema->items].name =
            (Bytes){(const uint8_t *)named.name, strlen(named.name)};
    }
    return OK;
}

Status stored_fields(Arena *arena, const Schema *schema, Field **out, Error *err) {
    if (schema->count == 0)
        return FAIL(err, STATE_NOT_SUPPORTED, "a Parquet file needs at least one column");
    TRY(ALLOC(arena, *out, (size_t)schema->count, err));
    for (int i = 0; i < schema->count; i++) {
        if (schema->items[i].type.id == TYPE_NESTED)
            return FAIL(err, STATE_NOT_SUPPORTED,
                        "column \"%s\" is nested, and cannot be written to Parquet",
                        schema->items[i].name);
        (*out)[i] = field_of(schema->items[i].type);
        (*out)[i].optional = true;
    }
    return name_fields(arena, schema, *out, err);
}

size_t stored_plain_bytes(Type type, const void *values, size_t count) {
    if (type.id == TYPE_BOOLEAN) return (count + 7) / 8;
    if (type.id == TYPE_REAL) return count * sizeof(float);
    if (type.id == TYPE_INTERVAL) return count * INTERVAL_BYTES;
    if (type_storage(type) != STORAGE_TEXT) return count * type_width(type);
    size_t bytes = 4 * count;
    for (size_t i = 0; i < count; i++) bytes += ((const Text *)values)[i].length;
    return bytes;
}

static void put_booleans(const uint8_t *values, size_t count, char *out) {
    for (size_t i = 0; i < count; i += 8) {
        uint64_t flags = load_word(values + i) & UINT64_MAX >> 8 * (8 - MIN(count - i, 8));
        out[i / 8] = (char)(flags * UINT64_C(0x0102040810204080) >> 56);
    }
}

static void put_floats(const double *values, size_t count, char *out) {
    for (size_t i = 0; i < count; i++) {
        float narrow = (float)values[i];
        memcpy(out + i * sizeof narrow, &narrow, sizeof narrow);
    }
}

static void put_wide_decimals(const UInt128 *values, size_t count, char *out) {
    for (size_t i = 0; i < count; i++, out += sizeof *values) {
        store_unsigned(out, 8, __builtin_bswap64((uint64_t)(values[i] >> 64)));
        store_unsigned(out + 8, 8, __builtin_bswap64((uint64_t)values[i]));
    }
}

/* Short copies are of a fixed size, and rely on the slack on both sides. */
static void put_strings(const Text *values, size_t count, char *out) {
    enum { SHORT_BYTES = 48 };
    for (size_t i = 0; i < count; out += 4 + values[i++].length) {
        memcpy(out, &values[i], sizeof(Text));
        if (text_is_inline(&values[i])) continue;
        if (values[i].length <= SHORT_BYTES)
            memcpy(out + 4, values[i].pointer, SHORT_BYTES);
        else
            memcpy(out + 4, values[i].pointer, values[i].length);
    }
}

static Status put_intervals(const Interval *values, size_t count, char *out, Error *err) {
    for (size_t i = 0; i < count; i++, out += INTERVAL_BYTES) {
        Interval value = values[i];
        if (value.months < 0 || value.days < 0 || value.micros < 0 || value.micros % 1000 ||
            value.micros / 1000 > UINT32_MAX) {
            error_fill(err, STATE_OUT_OF_RANGE,
                       "Parquet cannot hold an interval that has a negative part, a fraction of a "
                       "millisecond, or over 1,193 hours beside its days");
            return FAIL_HINT(err, "Cast the column to text, or extract its epoch.");
        }
        store_unsigned(out, 4, (uint64_t)value.months);
        store_unsigned(out + 4, 4, (uint64_t)value.days);
        store_unsigned(out + 8, 4, (uint64_t)value.micros / 1000);
    }
    return OK;
}

Status stored_append_plain(Buffer *out, Type type, const void *values, size_t count, Error *err) {
    size_t bytes = stored_plain_bytes(type, values, count);
    TRY(buffer_reserve(out, bytes, err));
    char *at = out->data + out->length;
    out->length += bytes;
    Storage storage = type_storage(type);
    if (storage == STORAGE_INTERVAL) return put_intervals(values, count, at, err);
    if (storage == STORAGE_BOOL)
        put_booleans(values, count, at);
    else if (storage == STORAGE_TEXT)
        put_strings(values, count, at);
    else if (storage == STORAGE_INT128)
        put_wide_decimals(values, count, at);
    else if (type.id == TYPE_REAL)
        put_floats(values, count, at);
    else
        memcpy(at, values, bytes);
    return OK;
}
