#include "column/value.h"

#include <math.h>

Value value_from_integer(Type type, Int128 held) {
    Value value = {.type = type};
    switch (type_storage(type)) {
    case STORAGE_BOOL: value.as.boolean = held != 0; break;
    case STORAGE_INT32: value.as.int32 = (int32_t)held; break;
    case STORAGE_INT64: value.as.int64 = (int64_t)held; break;
    default: value.as.int128 = held; break;
    }
    return value;
}

Int128 value_to_integer(const Value *value) {
    switch (type_storage(value->type)) {
    case STORAGE_BOOL: return value->as.boolean;
    case STORAGE_INT32: return value->as.int32;
    case STORAGE_INT64: return value->as.int64;
    default: return value->as.int128;
    }
}

Status value_keep(Arena *arena, Value *value, Error *err) {
    Text *text = &value->as.text;
    if (value->is_null || type_storage(value->type) != STORAGE_TEXT || text_is_inline(text))
        return OK;
    text->pointer = arena_string(arena, text->pointer, text->length);
    return ARENA_CHECK(arena, text->pointer, err);
}

static int compare_integers(Int128 a, Int128 b) { return (a > b) - (a < b); }

static int compare_doubles(double a, double b) {
    if (isnan(a) || isnan(b)) return !isnan(b) - !isnan(a);
    return (a > b) - (a < b);
}

int storage_compare(Storage storage, const void *a, const void *b) {
    /* Copies, since values in rows are not aligned. */
    Value x = {0}, y = {0};
    memcpy(&x.as, a, storage_width(storage));
    memcpy(&y.as, b, storage_width(storage));
    switch (storage) {
    case STORAGE_BOOL: return compare_integers(x.as.boolean, y.as.boolean);
    case STORAGE_INT32: return compare_integers(x.as.int32, y.as.int32);
    case STORAGE_INT64: return compare_integers(x.as.int64, y.as.int64);
    case STORAGE_INT128: return compare_integers(x.as.int128, y.as.int128);
    case STORAGE_DOUBLE: return compare_doubles(x.as.real, y.as.real);
    case STORAGE_TEXT: return text_compare(&x.as.text, &y.as.text);
    default: return compare_integers(interval_span(x.as.interval), interval_span(y.as.interval));
    }
}

int value_compare(const Value *a, const Value *b) {
    return storage_compare(type_storage(a->type), &a->as, &b->as);
}
