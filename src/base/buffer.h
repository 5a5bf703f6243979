/* buffer.h: a block of bytes that grows, for output being built and for input being read.
 *
 * Unlike an arena allocation it gives its old block back when it grows. BUFFER_SLACK_BYTES past
 * the capacity may be read and written. One thread uses a buffer at a time. */
#pragma once
#include "base/arena.h"

enum { BUFFER_SLACK_BYTES = 64 };

typedef struct {
    char *data; /* aligned to a cache line; NULL until something is reserved */
    size_t length, capacity;
    Memory *memory;
} Buffer;

/* An empty buffer that lives as long as `arena`. */
MUST_CHECK Status buffer_create(Arena *arena, Buffer **out, Error *err);
/* Empties the buffer and gives its block back now. It stays usable. */
void buffer_release(Buffer *buffer);

MUST_CHECK Status buffer_grow(Buffer *buffer, size_t more_bytes, Error *err);
/* Makes room for `more_bytes` past the length, which may move the data. */
MUST_CHECK static inline Status buffer_reserve(Buffer *buffer, size_t more_bytes, Error *err) {
    if (LIKELY(buffer->data && more_bytes <= buffer->capacity - buffer->length)) return OK;
    return buffer_grow(buffer, more_bytes, err);
}

MUST_CHECK Status buffer_append(Buffer *buffer, const void *bytes, size_t length, Error *err);
/* Appends text, and leaves a zero byte after it that the length does not count. */
MUST_CHECK Status buffer_printf(Buffer *buffer, Error *err, const char *format, ...) PRINTF_LIKE(3);
