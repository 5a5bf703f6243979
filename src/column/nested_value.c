#include "column/nested_value.h"

#include "column/uuid.h"

#define SIGN_32 (UINT32_C(1) << 31)
#define SIGN_64 (UINT64_C(1) << 63)

static Status put_string(Buffer *out, const Text *text, Error *err) {
    const char *at = text_data(text), *end = at + text->length;
    for (const char *zero; (zero = memchr(at, 0, (size_t)(end - at))); at = zero + 1) {
        TRY(buffer_append(out, at, (size_t)(zero - at), err));
        TRY(buffer_append(out, "\0\xff", 2, err));
    }
    size_t length = (size_t)(end - at);
    TRY(buffer_reserve(out, length + 2, err));
    memset(mempcpy(out->data + out->length, at, length), 0, 2);
    out->length += length + 2;
    return OK;
}

static Status take_string(NestedCursor *cursor, Text *out, Error *err) {
    const char *start = cursor->at, *zero;
    size_t escapes = 0;
    for (;; escapes++) {
        zero = memchr(cursor->at, 0, (size_t)(cursor->end - cursor->at));
        cursor->at = zero + 2;
        if (zero[1] == 0) break;
    }
    size_t length = (size_t)(zero - start) - escapes;
    if (UNLIKELY(escapes)) {
        char *plain = arena_bytes(cursor->arena, length);
        TRY(ARENA_CHECK(cursor->arena, plain, err));
        for (size_t i = 0; i < length; start += plain[i++] ? 1 : 2) plain[i] = *start;
        start = plain;
    }
    *out = text_view(start, length);
    return OK;
}

/* Floats and intervals are never compared here, so they keep their bits as they are. */
Status nested_put_leaf(Buffer *out, Storage storage, const void *value, Error *err) {
    if (storage == STORAGE_TEXT) return put_string(out, value, err);
    TRY(buffer_reserve(out, sizeof(Int128), err));
    char *at = out->data + out->length;
    out->length += storage_width(storage);
    switch (storage) {
    case STORAGE_BOOL: *at = *(const char *)value; break;
    case STORAGE_INT32: store_unsigned(at, 4, __builtin_bswap32(load_u32(value) ^ SIGN_32)); break;
    case STORAGE_INT64: store_unsigned(at, 8, __builtin_bswap64(load_word(value) ^ SIGN_64)); break;
    case STORAGE_INT128: uuid_to_bytes(*(const Int128 *)value, at); break;
    case STORAGE_DOUBLE: memcpy(at, value, sizeof(double)); break;
    default: memcpy(at, value, sizeof(Interval)); break;
    }
    return OK;
}

Status nested_take_leaf(NestedCursor *cursor, Storage storage, void *out, Error *err) {
    if (storage == STORAGE_TEXT) return take_string(cursor, out, err);
    const char *at = cursor->at;
    cursor->at += storage_width(storage);
    switch (storage) {
    case STORAGE_BOOL: *(char *)out = *at; break;
    case STORAGE_INT32: store_unsigned(out, 4, __builtin_bswap32(load_u32(at)) ^ SIGN_32); break;
    case STORAGE_INT64: store_unsigned(out, 8, __builtin_bswap64(load_word(at)) ^ SIGN_64); break;
    case STORAGE_INT128: *(Int128 *)out = uuid_from_bytes((const uint8_t *)at); break;
    case STORAGE_DOUBLE: memcpy(out, at, sizeof(double)); break;
    default: memcpy(out, at, sizeof(Interval)); break;
    }
    return OK;
}
