#include "kernel/csv_index_kernels.h"

#include "kernel/byte_vector.h"

/* Each bit becomes the parity of the bits up to it. */
static ALWAYS_INLINE uint64_t prefix_parity(uint64_t mask) {
#ifdef __PCLMUL__
    __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)mask), _mm_set1_epi8(-1), 0);
    return (uint64_t)_mm_cvtsi128_si64(product);
#else
    for (int step = 1; step < 64; step *= 2) mask ^= mask << step;
    return mask;
#endif
}

/* Lists `base` plus the position of each bit. Writing a fixed number at a time, some of them in
 * vain, keeps the loop predictable. */
static ALWAYS_INLINE uint32_t *list_bits(uint64_t mask, uint32_t base, uint32_t *out) {
#ifdef __AVX512VBMI2__
    const __m512i positions = _mm512_set_epi64(
        0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
        0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    __m512i listed = _mm512_mask_compress_epi8(positions, mask, positions);
    uint32_t *end = out + __builtin_popcountll(mask);
    do {
        __m512i widened = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(listed));
        _mm512_storeu_si512(out, _mm512_add_epi32(widened, _mm512_set1_epi32((int)base)));
        listed = _mm512_alignr_epi32(listed, listed, 4);
        out += 16;
    } while (out < end);
    return end;
#elif defined(__BMI__)
    uint32_t *end = out + __builtin_popcountll(mask);
    do {
        for (int i = 0; i < 8; i++, mask &= mask - 1) {
            uint32_t position = base + (uint32_t)_tzcnt_u64(mask);
            __asm__("" : "+r"(position)); /* gathering them in a vector is slower */
            *out++ = position;
        }
    } while (mask);
    return end;
#else
    for (; mask; mask &= mask - 1) *out++ = base + (uint32_t)__builtin_ctzll(mask);
    return out;
#endif
}

static bool ends_field(const CsvIndex *index, char c) {
    return c == index->separator || is_line_end(c);
}

static bool is_padding(const CsvIndex *index, char c) { return c == ' ' && c != index->separator; }

/* For a quote that is not inside quotes. */
static bool opens_field(CsvIndex *index, uint32_t quote_at) {
    uint32_t start = quote_at;
    while (start > index->begin && is_padding(index, index->bytes[start - 1])) start--;
    if (start > index->begin && !ends_field(index, index->bytes[start - 1])) return false;
    index->has_padded_quotes |= start < quote_at;
    return true;
}

/* Goes through a block's quotes one by one, and keeps those that open or close. */
static __attribute__((noinline)) uint64_t drop_stray_quotes(CsvIndex *index, uint32_t block_at,
                                                            uint64_t quotes, bool in_quotes,
                                                            uint64_t after_closing) {
    uint64_t kept = 0;
    for (; quotes; quotes &= quotes - 1) {
        uint64_t bit = quotes & -quotes;
        if (in_quotes)
            after_closing = bit << 1;
        else if (bit != after_closing &&
                 !opens_field(index, block_at + (uint32_t)__builtin_ctzll(bit)))
            continue;
        kept |= bit;
        in_quotes = !in_quotes;
    }
    return kept;
}

/* `suspects` follow a closing quote. Returns the first that is not just padding, if any. */
static __attribute__((noinline)) uint64_t find_text_after_quote(CsvIndex *index, uint32_t block_at,
                                                                uint64_t suspects) {
    for (; suspects; suspects &= suspects - 1) {
        uint32_t at = block_at + (uint32_t)__builtin_ctzll(suspects);
        while (at < index->length && is_padding(index, index->bytes[at])) at++;
        if (at < index->length && !ends_field(index, index->bytes[at])) return suspects & -suspects;
        index->has_padded_quotes = true;
    }
    return 0;
}

/* Looks in a block for what ends the indexing. Returns the mask of the bytes up to that. */
static __attribute__((noinline)) uint64_t find_stop(CsvIndex *index, uint32_t block_at,
                                                    uint64_t line_ends, uint64_t suspects) {
    uint32_t early = index->stop > block_at ? MIN(index->stop - block_at, 64U) : 0;
    uint64_t stops = line_ends & ~mask_first(UINT64_MAX, early);
    uint64_t fault = find_text_after_quote(index, block_at, suspects);
    uint64_t first = (stops | fault) & -(stops | fault);
    if (first == 0) return UINT64_MAX;
    index->state = first == fault ? CSV_INDEX_TEXT_AFTER_QUOTE : CSV_INDEX_STOPPED;
    index->at = block_at + (uint32_t)__builtin_ctzll(first);
    return first | (first - 1);
}

/* Quotes are first taken to alternate between opening and closing, which is checked after. */
static uint32_t index_blocks(CsvIndex *index, uint32_t block_count, uint32_t *ends) {
    const char *bytes = index->bytes, separator = index->separator, quote = index->quote;
    const uint32_t until = MIN(index->at + block_count * BLOCK_BYTES, index->length);
    const uint32_t stop = index->stop;
    uint64_t in_quotes = -(uint64_t)index->in_quotes, after_quote = index->after_quote;
    uint64_t after_end = !index->in_field, doubled = 0, non_ascii = 0;
    uint32_t at = index->at, line_count = 0, *out = ends;
    /* Two short loops overlap their rounds better than one long one. */
    uint64_t masks[CSV_INDEX_MAX_BLOCKS], *mask = masks;
    uint32_t listed_at = at;
    for (bool going = true; going && at < until; at += BLOCK_BYTES) {
        const char *block = bytes + at;
        uint64_t quotes = block_equal(block, quote);
        uint64_t line_ends = block_equal(block, '\n') | block_equal(block, '\r');
        uint64_t field_ends = block_equal(block, separator) | line_ends;
        non_ascii |= block_below(block, 0);

        uint64_t inside = prefix_parity(quotes) ^ in_quotes;
        uint64_t may_open = (field_ends | quotes) << 1 | after_end | after_quote;
        if (UNLIKELY(quotes & inside & ~may_open)) {
            quotes = drop_stray_quotes(index, at, quotes, in_quotes, after_quote);
            inside = prefix_parity(quotes) ^ in_quotes;
        }
        uint64_t closing = quotes & ~inside, after_closing = closing << 1 | after_quote;
        uint64_t suspects = after_closing & ~(field_ends | quotes);
        doubled |= after_closing & quotes;
        field_ends &= ~inside;
        in_quotes = (uint64_t)((int64_t)inside >> 63);
        after_quote = closing >> 63;
        after_end = field_ends >> 63;

        if (UNLIKELY(suspects || at + BLOCK_BYTES > stop)) {
            field_ends &= find_stop(index, at, line_ends & field_ends, suspects);
            going = index->state == CSV_INDEX_GOING;
        }
        line_count += (uint32_t)__builtin_popcountll(line_ends & field_ends);
        *mask++ = field_ends;
    }
    for (const uint64_t *next = masks; next < mask; next++, listed_at += BLOCK_BYTES)
        out = list_bits(*next, listed_at, out);
    if (index->state == CSV_INDEX_GOING) index->at = at;
    index->line_count += line_count;
    index->has_doubled_quotes |= doubled != 0;
    index->has_non_ascii |= non_ascii != 0;
    index->in_quotes = in_quotes;
    index->in_field = !after_end;
    index->after_quote = after_quote;
    return (uint32_t)(out - ends);
}

const CsvIndexKernels KERNELS_NAME(csv_index_kernels) = {.index = index_blocks};
