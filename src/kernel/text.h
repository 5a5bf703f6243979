/* text.h: a string as a 16-byte view.
 *
 * Up to 12 bytes lie in the view itself, padded with zeros, so that two short strings are equal
 * exactly when their views are. A longer one keeps its first 4 bytes and points at all of them;
 * the view does not own what it points at. A zeroed view is the empty string. */
#pragma once
#include "base/base.h"

enum { TEXT_INLINE_BYTES = 12, TEXT_PREFIX_BYTES = 4, TEXT_MAX_BYTES = 1 << 30 };

typedef union {
    struct {
        uint32_t length;
        char prefix[TEXT_PREFIX_BYTES];
        const char *pointer;
    };
    struct {
        uint32_t inline_length;
        char bytes[TEXT_INLINE_BYTES];
    };
    uint64_t words[2];
} Text;

static ALWAYS_INLINE bool text_is_inline(const Text *text) {
    return text->length <= TEXT_INLINE_BYTES;
}

/* For a short string this points into `*text`. */
static ALWAYS_INLINE const char *text_data(const Text *text) {
    return text_is_inline(text) ? text->bytes : text->pointer;
}

static inline Text text_view(const char *data, size_t length) {
    Text text = {.words = {0, 0}};
    text.length = (uint32_t)length;
    if (length > TEXT_INLINE_BYTES) {
        memcpy(text.prefix, data, TEXT_PREFIX_BYTES);
        text.pointer = data;
    } else if (length) {
        memcpy(text.bytes, data, length);
    }
    return text;
}

/* The same without branches, for hot loops. It reads 12 bytes at `data`, whatever the length. */
static ALWAYS_INLINE Text text_view_padded(const char *data, uint32_t length) {
    uint32_t head;
    uint64_t tail;
    memcpy(&head, data, sizeof head);
    memcpy(&tail, data + sizeof head, sizeof tail);
    uint32_t head_bits = 8 * MIN(length, 4U);
    uint32_t tail_bits = 8 * MIN(length, 12U) - head_bits;
    uint64_t tail_mask = ((UINT64_C(1) << (tail_bits / 2)) << (tail_bits / 2)) - 1;
    Text text;
    text.words[0] = length | (head & ((UINT64_C(1) << head_bits) - 1)) << 32;
    text.words[1] = length > TEXT_INLINE_BYTES ? (uint64_t)(uintptr_t)data : tail & tail_mask;
    return text;
}

static ALWAYS_INLINE bool text_equal(const Text *a, const Text *b) {
    if (a->words[0] != b->words[0]) return false;
    if (a->words[1] == b->words[1]) return true;
    return !text_is_inline(a) && memcmp(a->pointer, b->pointer, a->length) == 0;
}

/* Bytes 4 to 11, padded with zeros, as a number that orders as they do. */
static ALWAYS_INLINE uint64_t text_middle(const Text *text) {
    uint64_t word;
    memcpy(&word, text_data(text) + TEXT_PREFIX_BYTES, sizeof word);
    return __builtin_bswap64(word);
}

/* Orders by bytes; a prefix comes before its extensions. */
static ALWAYS_INLINE int text_compare(const Text *a, const Text *b) {
    uint32_t head_a = __builtin_bswap32((uint32_t)(a->words[0] >> 32));
    uint32_t head_b = __builtin_bswap32((uint32_t)(b->words[0] >> 32));
    if (head_a != head_b) return head_a < head_b ? -1 : 1;
    uint64_t middle_a = text_middle(a), middle_b = text_middle(b);
    if (middle_a != middle_b) return middle_a < middle_b ? -1 : 1;
    uint32_t shared = MIN(a->length, b->length);
    int order = shared > TEXT_INLINE_BYTES ? memcmp(a->pointer, b->pointer, shared) : 0;
    return order ? order : (a->length > b->length) - (a->length < b->length);
}
