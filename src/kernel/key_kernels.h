/* key_kernels.h: packing, hashing and comparing the columns of keys. */
#pragma once
#include "kernel/isa.h"
#include "kernel/text.h"

/* Texts, directly or by their codes. */
typedef struct {
    const Text *values;
    const uint32_t *codes; /* NULL if `values` has one item per row */
} TextArray;

typedef struct {
    /* Adds `(value - min) * factor` to each word, or sets it if `first`. Values are 1-, 4- or
     * 8-byte integers. Returns whether any `value - min`, unsigned, is above `span`. */
    bool (*pack)(const void *values, size_t width, uint32_t count, int64_t min, uint64_t span,
                 uint64_t factor, bool first, uint64_t *words);
    /* Mixes the integers into the words, or into `seed` if `first`. */
    void (*mix)(const void *values, size_t width, uint32_t count, uint64_t seed, bool first,
                uint64_t *words);
    void (*hash_texts)(TextArray texts, uint32_t count, uint64_t seed, uint64_t *hashes);
    /* The bits of each double, with one spelling for zero and one for NaN. */
    void (*canonical_bits)(const double *values, uint32_t count, uint64_t *bits);
    /* same[i] = whether the 1-, 4-, 8- or 16-byte values have the same bits. */
    void (*same_bits)(const void *a, const void *b, size_t width, uint32_t count, uint8_t *same);
    void (*same_texts)(TextArray a, TextArray b, uint32_t count, uint8_t *same);
} KeyKernels;

DECLARE_KERNELS(KeyKernels, key_kernels)
