/* snappy_kernels.h: Snappy decompression for the short elements that columnar data yields.
 *
 * A page of integers or hashes is millions of literals and copies a few bytes long. The library
 * spends its time finding where each begins; here that is done for many at once. */
#pragma once
#include "kernel/isa.h"

typedef struct {
    /* False unless `stored` is a sound stream of exactly `plain_bytes`. It reads up to 64 bytes
     * past the input's end, and writes as far past the output's. */
    bool (*decompress)(const uint8_t *stored, size_t stored_bytes, uint8_t *plain,
                       size_t plain_bytes);
} SnappyKernels;

DECLARE_KERNELS(SnappyKernels, snappy_kernels)
