#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

enum { FIRST_BLOCK_BYTES = 256 };

static void release(void *buffer) { buffer_release(buffer); }

Status buffer_create(Arena *arena, Buffer **out, Error *err) {
    Buffer *buffer;
    TRY(ALLOC(arena, buffer, 1, err));
    buffer->memory = arena_memory(arena);
    TRY(arena_defer(arena, release, buffer, err));
    *out = buffer;
    return OK;
}

void buffer_release(Buffer *buffer) {
    memory_give(buffer->memory, buffer->data, buffer->capacity + BUFFER_SLACK_BYTES);
    *buffer = (Buffer){.memory = buffer->memory};
}

Status buffer_grow(Buffer *buffer, size_t more_bytes, Error *err) {
    size_t length = buffer->length;
    size_t needed = length + MIN(more_bytes, SIZE_MAX / 2) + BUFFER_SLACK_BYTES;
    size_t doubled = MAX(2 * buffer->capacity, FIRST_BLOCK_BYTES);
    size_t block_bytes = memory_block_size(MAX(needed, doubled));
    char *data = memory_take(buffer->memory, block_bytes);
    if (data == NULL) return FAIL_MEMORY(buffer->memory, err);
    if (length) memcpy(data, buffer->data, length);
    buffer_release(buffer);
    *buffer = (Buffer){data, length, block_bytes - BUFFER_SLACK_BYTES, buffer->memory};
    return OK;
}

Status buffer_append(Buffer *buffer, const void *bytes, size_t length, Error *err) {
    TRY(buffer_reserve(buffer, length, err));
    if (length) memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    return OK;
}

Status buffer_printf(Buffer *buffer, Error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    TRY(buffer_reserve(buffer, length + 1, err));
    va_start(arguments, format);
    (void)vsnprintf(buffer->data + buffer->length, length + 1, format, arguments);
    va_end(arguments);
    buffer->length += length;
    return OK;
}
