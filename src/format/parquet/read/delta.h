/* delta.h: integers in the DELTA_BINARY_PACKED encoding.
 *
 * Functions return false when the bytes are damaged or hold too few values. Sums wrap round, so
 * the low half of a result is right for 32-bit values too. */
#pragma once
#include "kernel/decode_kernels.h"

typedef struct {
    const uint8_t *next, *end; /* the miniblocks not yet begun */
    uint32_t miniblock_count, miniblock_values;
    uint64_t left;  /* values not yet given */
    bool first_due; /* the first value stands in the header, not in a block */
    uint64_t last, min_delta;
    /* The current block's miniblocks not yet begun. */
    const uint8_t *widths;
    uint32_t widths_left;
    /* The current miniblock. */
    const uint8_t *packed;
    uint32_t width, position;
} DeltaDecoder;

bool delta_start(DeltaDecoder *decoder, const uint8_t *bytes, const uint8_t *end);
bool delta_read(DeltaDecoder *decoder, const DecodeKernels *kernels, uint32_t count, uint64_t *out);
/* Where the encoded values end, or NULL. `decoder` has just been started. */
const uint8_t *delta_find_end(DeltaDecoder decoder);
