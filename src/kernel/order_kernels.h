/* order_kernels.h: values as unsigned words that compare as the values do.
 *
 * A value of up to 8 bytes is one word. Text and 128-bit integers are a sequence of words, one per
 * depth, and a word tells whether more follow. Only an 8-byte integer can have 0 or UINT64_MAX as
 * its first word, so for the others those are free to stand for NULL. */
#pragma once
#include "kernel/isa.h"
#include "kernel/text.h"

enum { ORDER_TEXT_BYTES = 7 }; /* of a text in each word; the last byte tells how many are left */

typedef struct {
    /* Each gives `word ^ flip`. Integers are 1, 4 or 8 bytes wide. */
    void (*integers)(const void *values, size_t width, uint32_t count, uint64_t flip,
                     uint64_t *words);
    void (*doubles)(const double *values, uint32_t count, uint64_t flip, uint64_t *words);
    void (*wide)(const Int128 *values, uint32_t count, uint32_t depth, uint64_t flip,
                 uint64_t *words);
    /* `codes` may be NULL. Every text must have a word at `depth`. */
    void (*texts)(const Text *values, const uint32_t *codes, uint32_t count, uint32_t depth,
                  uint64_t flip, uint64_t *words);
    /* flags[i] = words[i] <= bound */
    void (*flag_at_most)(const uint64_t *words, uint32_t count, uint64_t bound, uint8_t *flags);
} OrderKernels;

DECLARE_KERNELS(OrderKernels, order_kernels)

static ALWAYS_INLINE uint64_t order_word_of_integer(int64_t value) {
    return (uint64_t)value ^ UINT64_C(1) << 63;
}

static inline bool order_text_goes_on(uint64_t word) {
    return (uint8_t)word == ORDER_TEXT_BYTES + 2;
}

/* A wide integer's first word is its value, clamped. Only at the clamps do its halves follow. */
static inline bool order_wide_goes_on(uint64_t word, uint32_t depth) {
    return depth == 0 ? word == 1 || word == UINT64_MAX - 1 : depth == 1;
}
