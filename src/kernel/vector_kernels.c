#include "kernel/vector_kernels.h"

#include "kernel/unaligned.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

static ALWAYS_INLINE void move_loop(const char *restrict values, size_t width,
                                    const uint32_t *restrict rows, uint32_t count,
                                    char *restrict out, bool scatters) {
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        if (scatters)
            memcpy(out + rows[i] * width, values + i * width, width);
        else
            memcpy(out + i * width, values + rows[i] * width, width);
    }
}

static ALWAYS_INLINE void move(const void *values, size_t width, const uint32_t *rows,
                               uint32_t count, void *out, bool scatters) {
    switch (width) {
    case 1: move_loop(values, 1, rows, count, out, scatters); break;
    case 4: move_loop(values, 4, rows, count, out, scatters); break;
    case 8: move_loop(values, 8, rows, count, out, scatters); break;
    default: move_loop(values, 16, rows, count, out, scatters); break;
    }
}

static void gather(const void *values, size_t width, const uint32_t *rows, uint32_t count,
                   void *out) {
    move(values, width, rows, count, out, false);
}

static void scatter(const void *values, size_t width, const uint32_t *rows, uint32_t count,
                    void *out) {
    move(values, width, rows, count, out, true);
}

#if defined(__AVX512F__)
enum { SELECT_STEP = 16 };
static ALWAYS_INLINE uint32_t select_step(const uint8_t *flags, uint8_t wanted, uint32_t first,
                                          uint32_t *rows) {
    __mmask16 mask =
        _mm_cmpeq_epi8_mask(_mm_loadu_si128((const __m128i *)flags), _mm_set1_epi8((char)wanted));
    __m512i numbers =
        _mm512_add_epi32(_mm512_set1_epi32((int)first),
                         _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    _mm512_storeu_si512(rows, _mm512_mask_compress_epi32(numbers, mask, numbers));
    return (uint32_t)__builtin_popcount(mask);
}
#elif defined(__AVX2__)
enum { SELECT_STEP = 8 };
static ALWAYS_INLINE uint32_t select_step(const uint8_t *flags, uint8_t wanted, uint32_t first,
                                          uint32_t *rows) {
    uint64_t chosen = load_word(flags) ^ (wanted ? 0 : UINT64_C(0x0101010101010101));
    uint64_t places = _pext_u64(UINT64_C(0x0706050403020100), chosen * 0xff);
    __m256i numbers = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)places));
    _mm256_storeu_si256((__m256i *)rows, _mm256_add_epi32(numbers, _mm256_set1_epi32((int)first)));
    return (uint32_t)__builtin_popcountll(chosen);
}
#else
enum { SELECT_STEP = 1 };
static ALWAYS_INLINE uint32_t select_step(const uint8_t *flags, uint8_t wanted, uint32_t first,
                                          uint32_t *rows) {
    *rows = first;
    return *flags == wanted;
}
#endif

static uint32_t select_rows(const uint8_t *flags, uint8_t wanted, uint32_t count, uint32_t *rows) {
    uint32_t found = 0, row = 0;
    for (; row + SELECT_STEP <= count; row += SELECT_STEP)
        found += select_step(flags + row, wanted, row, rows + found);
    for (; row < count; row++) {
        rows[found] = row;
        found += flags[row] == wanted;
    }
    return found;
}

static void or_flags(const uint8_t *a, const uint8_t *b, uint32_t count, uint8_t *out) {
#pragma GCC ivdep
    for (size_t i = 0; i < count; i++) out[i] = a[i] | b[i];
}

static bool any_flag(const uint8_t *flags, uint32_t count) {
    uint8_t any = 0;
    for (size_t i = 0; i < count; i++) any |= flags[i];
    return any;
}

static ALWAYS_INLINE void range_loop(const void *values, size_t width, const uint8_t *nulls,
                                     uint32_t count, int64_t *min, int64_t *max) {
    int64_t low = *min, high = *max;
    for (size_t i = 0; i < count; i++) {
        int64_t value = integer_at(values, width, i);
        int64_t for_low = nulls && nulls[i] ? INT64_MAX : value;
        int64_t for_high = nulls && nulls[i] ? INT64_MIN : value;
        low = MIN(low, for_low);
        high = MAX(high, for_high);
    }
    *min = low;
    *max = high;
}

static void widen_range(const void *values, size_t width, const uint8_t *nulls, uint32_t count,
                        int64_t *min, int64_t *max) {
    if (nulls && width == 4)
        range_loop(values, 4, nulls, count, min, max);
    else if (nulls)
        range_loop(values, 8, nulls, count, min, max);
    else if (width == 4)
        range_loop(values, 4, NULL, count, min, max);
    else
        range_loop(values, 8, NULL, count, min, max);
}

const VectorKernels KERNELS_NAME(vector_kernels) = {
    .gather = gather,
    .scatter = scatter,
    .select = select_rows,
    .or_flags = or_flags,
    .any_flag = any_flag,
    .widen_range = widen_range,
};
