#include "kernel/utf8_kernels.h"

#include "kernel/byte_vector.h"

/* The bytes from 0x80 up to, but not including, `bound`. */
static ALWAYS_INLINE uint64_t high_below(const char *block, uint8_t bound) {
    return block_below(block, (int8_t)bound);
}

/* First bytes that nothing may start with, or whose second byte makes an overlong form, a
 * surrogate, or something past U+10FFFF. */
static ALWAYS_INLINE uint64_t bad_starts(const char *block, uint64_t starts) {
    uint64_t next_below_a0 = high_below(block + 1, 0xa0),
             next_below_90 = high_below(block + 1, 0x90);
    return (starts & (high_below(block, 0xc2) | ~high_below(block, 0xf5))) |
           (block_equal(block, '\xe0') & next_below_a0) |
           (block_equal(block, '\xed') & ~next_below_a0) |
           (block_equal(block, '\xf0') & next_below_90) |
           (block_equal(block, '\xf4') & ~next_below_90);
}

static bool validate(const char *bytes, size_t length, size_t *fault) {
    uint64_t owed = 0; /* continuation bytes that the last block calls for in this one */
    for (size_t at = 0; at < length; at += BLOCK_BYTES) {
        const char *block = bytes + at;
        uint64_t high = mask_first(block_below(block, 0), (uint32_t)MIN(length - at, BLOCK_BYTES));
        if (!(high | owed)) continue;
        uint64_t continuing = high & high_below(block, 0xc0), starts = high & ~continuing;
        uint64_t three = starts & ~high_below(block, 0xe0), four = three & ~high_below(block, 0xf0);
        uint64_t expected = owed | starts << 1 | three << 2 | four << 3;
        uint64_t faults = (expected ^ continuing) | (high & bad_starts(block, starts));
        if (faults) {
            *fault = at + (size_t)__builtin_ctzll(faults);
            return false;
        }
        owed = starts >> 63 | three >> 62 | four >> 61;
    }
    *fault = length;
    return owed == 0;
}

const Utf8Kernels KERNELS_NAME(utf8_kernels) = {.validate = validate};
