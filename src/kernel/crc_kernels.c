#include "kernel/crc_kernels.h"

#include <zlib.h>

#ifdef __PCLMUL__
#include <immintrin.h>

enum { LANES = 4, BLOCK_BYTES = LANES * sizeof(__m128i) };

/* Folds all the whole blocks into one that leaves the same remainder, and lets zlib finish. */
static uint32_t checksum(const uint8_t *bytes, size_t length) {
    if (length < BLOCK_BYTES) return (uint32_t)crc32_z(0, bytes, length);
    /* x^480 and x^544 modulo the polynomial, reflected: they carry a lane's halves a block on. */
    __m128i factors = _mm_set_epi64x(0x1c6e41596, 0x154442bd4), lanes[LANES];
    memcpy(lanes, bytes, BLOCK_BYTES);
    lanes[0] = _mm_xor_si128(lanes[0], _mm_cvtsi32_si128(-1));
    size_t at = BLOCK_BYTES;
    for (; at + BLOCK_BYTES <= length; at += BLOCK_BYTES) {
        for (size_t i = 0; i < LANES; i++) {
            __m128i carried = _mm_xor_si128(_mm_clmulepi64_si128(lanes[i], factors, 0x00),
                                            _mm_clmulepi64_si128(lanes[i], factors, 0x11));
            lanes[i] = _mm_xor_si128(carried, _mm_loadu_si128((const void *)(bytes + at + 16 * i)));
        }
    }
    /* The first inversion has been done above; this start undoes zlib's own. */
    uLong folded = crc32_z(UINT32_MAX, (const uint8_t *)lanes, BLOCK_BYTES);
    return (uint32_t)crc32_z(folded, bytes + at, length - at);
}
#else
static uint32_t checksum(const uint8_t *bytes, size_t length) {
    return (uint32_t)crc32_z(0, bytes, length);
}
#endif

const CrcKernels KERNELS_NAME(crc_kernels) = {.checksum = checksum};
