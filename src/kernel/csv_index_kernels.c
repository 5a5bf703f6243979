#include "kernel/csv_index_kernels.h"

#include "kernel/byte_vector.h"

/* The masks of a run of blocks. Item 0 stands for the block before the first. Work is split into
 * short loops over these, which overlap their rounds, or become vector code. */
typedef struct {
    uint64_t quotes[1 + CSV_INDEX_MAX_BLOCKS];
    uint64_t line_ends[1 + CSV_INDEX_MAX_BLOCKS];
    uint64_t separators[1 + CSV_INDEX_MAX_BLOCKS];
    uint64_t in_quotes[2 + CSV_INDEX_MAX_BLOCKS];  /* all ones if the block starts inside quotes */
    uint64_t field_ends[1 + CSV_INDEX_MAX_BLOCKS]; /* the result: those that are outside */
} Masks;

/* What the quotes of one block mean, if they open and close in turn. */
typedef struct {
    uint64_t field_ends;
    uint64_t stray; /* quotes that would open elsewhere than right at a field's start */
    uint64_t doubled;
    uint64_t suspects; /* bytes after a closing quote that do not end the field */
} Quoting;

/* Each bit becomes the parity of the bits up to it. */
static ALWAYS_INLINE uint64_t prefix_parity(uint64_t mask) {
    mask ^= mask << 1;
    mask ^= mask << 2;
    mask ^= mask << 4;
    mask ^= mask << 8;
    mask ^= mask << 16;
    return mask ^ mask << 32;
}

static ALWAYS_INLINE uint64_t marks_of(const Masks *masks, size_t block) {
    return masks->quotes[block] | masks->line_ends[block] | masks->separators[block];
}

static ALWAYS_INLINE uint64_t ends_in_closing_quote(const Masks *masks, size_t block) {
    return (masks->quotes[block] & ~masks->in_quotes[block + 1]) >> 63;
}

static ALWAYS_INLINE Quoting read_quoting(const Masks *masks, size_t block) {
    uint64_t quotes = masks->quotes[block], marks = marks_of(masks, block);
    uint64_t inside = prefix_parity(quotes) ^ masks->in_quotes[block];
    uint64_t after_closing = (quotes & ~inside) << 1 | ends_in_closing_quote(masks, block - 1);
    return (Quoting){
        .field_ends = marks & ~quotes & ~inside,
        .stray = quotes & inside & ~(marks << 1 | marks_of(masks, block - 1) >> 63),
        .doubled = after_closing & quotes,
        .suspects = after_closing & ~marks,
    };
}

static ALWAYS_INLINE uint64_t flip_by_count(uint64_t in_quotes, uint64_t quotes) {
    return in_quotes ^ -(uint64_t)__builtin_parityll(quotes);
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
static uint64_t drop_stray_quotes(CsvIndex *index, uint32_t block_at, uint64_t quotes,
                                  bool in_quotes, uint64_t after_closing) {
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
static uint64_t find_text_after_quote(CsvIndex *index, uint32_t block_at, uint64_t suspects) {
    for (; suspects; suspects &= suspects - 1) {
        uint32_t at = block_at + (uint32_t)__builtin_ctzll(suspects);
        while (at < index->length && is_padding(index, index->bytes[at])) at++;
        if (at < index->length && !ends_field(index, index->bytes[at])) return suspects & -suspects;
        index->has_padded_quotes = true;
    }
    return 0;
}

/* Looks in a block for what ends the indexing. Returns the mask of the bytes up to that. */
static uint64_t find_stop(CsvIndex *index, uint32_t block_at, uint64_t line_ends,
                          uint64_t suspects) {
    uint32_t early = index->stop > block_at ? MIN(index->stop - block_at, 64U) : 0;
    uint64_t stops = line_ends & ~mask_first(UINT64_MAX, early);
    uint64_t fault = find_text_after_quote(index, block_at, suspects);
    uint64_t first = (stops | fault) & -(stops | fault);
    if (first == 0) return UINT64_MAX;
    index->state = first == fault ? CSV_INDEX_TEXT_AFTER_QUOTE : CSV_INDEX_STOPPED;
    index->at = block_at + (uint32_t)__builtin_ctzll(first);
    return first | (first - 1);
}

static ALWAYS_INLINE void find_marks(CsvIndex *index, size_t count, Masks *restrict masks) {
    const char *block = index->bytes + index->at, separator = index->separator,
               quote = index->quote;
    uint64_t in_quotes = -(uint64_t)index->in_quotes;
    ByteVector all_bytes = {0};
    masks->quotes[0] = (uint64_t)index->after_quote << 63;
    masks->separators[0] = (uint64_t)!index->in_field << 63;
    masks->line_ends[0] = 0;
    for (size_t i = 1; i <= count; i++, block += BLOCK_BYTES) {
        uint64_t quotes = block_equal(block, quote);
        uint64_t line_ends = block_equal(block, '\n') | block_equal(block, '\r');
        uint64_t separators = block_equal(block, separator);
        for (size_t at = 0; at < BLOCK_BYTES; at += sizeof all_bytes)
            all_bytes |= byte_vector_load(block + at);
        masks->quotes[i] = quotes;
        masks->line_ends[i] = line_ends;
        masks->separators[i] = separators;
        masks->in_quotes[i] = in_quotes;
        in_quotes = flip_by_count(in_quotes, quotes);
    }
    masks->in_quotes[count + 1] = in_quotes;
    index->has_non_ascii |= byte_vector_below(all_bytes, 0) != 0;
}

/* All blocks at once. False if some quote is not where the standard puts it. */
static ALWAYS_INLINE bool resolve_standard(CsvIndex *index, size_t count, Masks *masks) {
    uint64_t irregular = 0, doubled = 0;
    for (size_t i = 1; i <= count; i++) {
        Quoting quoting = read_quoting(masks, i);
        masks->field_ends[i] = quoting.field_ends;
        irregular |= quoting.stray | quoting.suspects;
        doubled |= quoting.doubled;
    }
    index->has_doubled_quotes |= doubled && !irregular;
    return !irregular;
}

/* Block by block, up to the one where the indexing stops. Returns how many that is. */
static size_t resolve_carefully(CsvIndex *index, size_t count, Masks *masks) {
    uint32_t at = index->at;
    for (size_t i = 1; i <= count; i++, at += BLOCK_BYTES) {
        Quoting quoting = read_quoting(masks, i);
        if (quoting.stray) {
            masks->quotes[i] = drop_stray_quotes(index, at, masks->quotes[i], masks->in_quotes[i],
                                                 ends_in_closing_quote(masks, i - 1));
            quoting = read_quoting(masks, i);
        }
        masks->in_quotes[i + 1] = flip_by_count(masks->in_quotes[i], masks->quotes[i]);
        masks->field_ends[i] = quoting.field_ends;
        index->has_doubled_quotes |= quoting.doubled != 0;
        if (!quoting.suspects && at + BLOCK_BYTES <= index->stop) continue;
        masks->field_ends[i] &=
            find_stop(index, at, masks->line_ends[i] & quoting.field_ends, quoting.suspects);
        if (index->state != CSV_INDEX_GOING) return i;
    }
    return count;
}

static uint32_t index_blocks(CsvIndex *index, uint32_t block_count, uint32_t *ends) {
    uint32_t at = index->at, line_count = 0, *out = ends;
    size_t count = MIN(block_count, (index->length - at + BLOCK_BYTES - 1) / BLOCK_BYTES);
    size_t before_stop = index->stop > at ? (index->stop - at) / BLOCK_BYTES : 0;
    if (before_stop) count = MIN(count, before_stop);

    assert(count > 0);
    Masks masks;
    find_marks(index, count, &masks);
    if (!before_stop || !resolve_standard(index, count, &masks))
        count = resolve_carefully(index, count, &masks);
    for (size_t i = 1; i <= count; i++, at += BLOCK_BYTES) {
        line_count += (uint32_t)__builtin_popcountll(masks.field_ends[i] & masks.line_ends[i]);
        out = list_bits(masks.field_ends[i], at, out);
    }

    if (index->state == CSV_INDEX_GOING) index->at = at;
    index->line_count += line_count;
    index->in_quotes = masks.in_quotes[count + 1];
    index->in_field = !(masks.field_ends[count] >> 63);
    index->after_quote = ends_in_closing_quote(&masks, count);
    return (uint32_t)(out - ends);
}

const CsvIndexKernels KERNELS_NAME(csv_index_kernels) = {.index = index_blocks};
