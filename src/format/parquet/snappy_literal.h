/* snappy_literal.h: a Snappy stream that holds its bytes as they are, after a short preamble. */
#pragma once
#include "kernel/varint.h"

typedef struct {
    uint8_t bytes[VARINT_MAX_BYTES + 5];
    size_t length;
} LiteralPreamble;

/* `plain_bytes` is from 1 to 2^32. */
static inline LiteralPreamble snappy_literal_preamble(size_t plain_bytes) {
    LiteralPreamble preamble = {0};
    uint8_t *at = varint_write(preamble.bytes, plain_bytes);
    size_t count = plain_bytes - 1;
    size_t count_bytes = count < 60 ? 0 : ((size_t)bit_width(count) + 7) / 8;
    *at++ = (uint8_t)((count_bytes ? 59 + count_bytes : count) << 2);
    memcpy(at, &count, count_bytes);
    preamble.length = (size_t)(at - preamble.bytes) + count_bytes;
    return preamble;
}
