/* A stream is its plain length, then elements. The low two bits of an element's first byte, its
 * tag, say whether it is a literal or a copy of earlier output with an offset of 1, 2 or 4 bytes.
 * Literals over 60 bytes and 4-byte offsets are called long here, and decoded one at a time. */
#include "kernel/snappy_kernels.h"

#include "kernel/unaligned.h"
#include "kernel/varint.h"

#ifdef __AVX512F__
#include <immintrin.h>
#endif

enum { LITERAL, COPY_1, COPY_2, COPY_4 };
enum {
    SHORT_LITERAL_BYTES = 60,
    MAX_COPY_BYTES = 64,
    MOVE_BYTES = 16, /* most elements are one move of this size, whatever their length */
    WINDOW_BYTES = 64,
};

typedef struct {
    const uint8_t *in, *in_end;
    uint8_t *out, *out_start, *out_end;
} Stream;

/* All the loads come before the stores. */
static ALWAYS_INLINE void move_bytes(uint8_t *to, const uint8_t *from, size_t count) {
    uint8_t held[MAX_COPY_BYTES];
    memcpy(held, from, count);
    memcpy(to, held, count);
}

/* Moves up to MAX_COPY_BYTES. A source that runs into the destination repeats. */
static ALWAYS_INLINE void move_element(uint8_t *to, const uint8_t *from, size_t length) {
    size_t distance = (uintptr_t)to - (uintptr_t)from;
    if (distance >= length) {
        move_bytes(to, from, MAX_COPY_BYTES);
        return;
    }
    uint8_t *end = to + length;
    for (; distance < MOVE_BYTES && to < end; to += distance, distance *= 2)
        move_bytes(to, from, MOVE_BYTES);
    for (; to < end; to += MOVE_BYTES) move_bytes(to, to - distance, MOVE_BYTES);
}

/* Decodes one element of any kind. */
static ALWAYS_INLINE bool decode_element(Stream *stream) {
    uint8_t tag = *stream->in;
    size_t kind = tag & 3, length = (size_t)(tag >> 2) + 1;
    size_t extra_bytes = kind == LITERAL  ? MAX(length, SHORT_LITERAL_BYTES) - SHORT_LITERAL_BYTES
                         : kind == COPY_4 ? 4
                                          : kind;
    if (extra_bytes >= (size_t)(stream->in_end - stream->in)) return false;
    size_t extra = load_u32(stream->in + 1) & ((UINT64_C(1) << 8 * extra_bytes) - 1);
    stream->in += 1 + extra_bytes;
    size_t room = (size_t)(stream->out_end - stream->out);
    if (kind == LITERAL) {
        if (extra_bytes) length = extra + 1;
        if (length > room || length > (size_t)(stream->in_end - stream->in)) return false;
        memcpy(stream->out, stream->in, length);
        stream->in += length;
    } else {
        if (kind == COPY_1) length = 4 + (tag >> 2 & 7), extra |= (size_t)(tag >> 5) << 8;
        if (length > room || extra - 1 >= (size_t)(stream->out - stream->out_start)) return false;
        move_element(stream->out, stream->out - extra, length);
    }
    stream->out += length;
    return true;
}

static ALWAYS_INLINE bool is_long(uint8_t tag) {
    return (tag & 3) == COPY_4 || ((tag & 3) == LITERAL && tag >> 2 >= SHORT_LITERAL_BYTES);
}

#ifdef __AVX512F__

/* A batch is parsed with vector instructions into a list of moves, which a plain loop then makes.
 */
enum { WINDOW_ELEMENTS = WINDOW_BYTES / 2, BATCH_ELEMENTS = 448, UNUSUAL_MOVE = 0x8000 };

typedef struct {
    const uint8_t *sources[BATCH_ELEMENTS + WINDOW_ELEMENTS];
    /* From the batch's first output byte, with UNUSUAL_MOVE where one short move will not do. */
    uint16_t targets[BATCH_ELEMENTS + WINDOW_ELEMENTS + 1];
    size_t count;
} Moves;

static ALWAYS_INLINE __m512i byte_numbers(void) {
    return _mm512_add_epi8(_mm512_set1_epi64(0x0706050403020100),
                           _mm512_mullo_epi64(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7),
                                              _mm512_set1_epi64(0x0808080808080808)));
}

/* For each byte, were it a tag: the element's size in the stream, or 0 if it is long. */
static ALWAYS_INLINE __m512i element_sizes(__m512i window) {
    __m512i kinds = _mm512_and_si512(window, _mm512_set1_epi8(3));
    __m512i counts = _mm512_and_si512(_mm512_srli_epi16(window, 2), _mm512_set1_epi8(63));
    __m512i literal_sizes =
        _mm512_maskz_add_epi8(_mm512_cmplt_epu8_mask(counts, _mm512_set1_epi8(SHORT_LITERAL_BYTES)),
                              counts, _mm512_set1_epi8(2));
    return _mm512_mask_shuffle_epi8(literal_sizes, _mm512_test_epi8_mask(kinds, kinds),
                                    _mm512_set1_epi32(0x00030200), kinds);
}

/* Follows `jumps` from each place. Places past the window stay where they are. */
static ALWAYS_INLINE __m512i jump(__m512i jumps, __m512i places) {
    return _mm512_permutex2var_epi8(
        jumps, places, _mm512_add_epi8(byte_numbers(), _mm512_set1_epi8(WINDOW_BYTES)));
}

/* Gives, in both bytes of 16-bit lane n, where the window's nth element starts: by jumps of 1, 2,
 * 4, 8 and 16 elements, as the bits of n say. `*entry` holds the first one's place in every byte,
 * and is moved to where the walk ends: past the window, or at a long element. */
static ALWAYS_INLINE __m512i find_elements(__m512i sizes, __m512i *entry) {
    static const uint64_t LANES_WITH_BIT[] = {0xcccccccccccccccc, 0xf0f0f0f0f0f0f0f0,
                                              0xff00ff00ff00ff00, 0xffff0000ffff0000,
                                              0xffffffff00000000};
    __m512i jumps = _mm512_add_epi8(sizes, byte_numbers()), starts = *entry;
    for (size_t bit = 0; bit < COUNT_OF(LANES_WITH_BIT); bit++) {
        starts = _mm512_mask_mov_epi8(starts, LANES_WITH_BIT[bit], jump(jumps, starts));
        jumps = jump(jumps, jumps);
    }
    *entry = jump(jumps, *entry);
    return starts;
}

/* Each 16-bit lane plus all those before it. */
static ALWAYS_INLINE __m512i running_sums(__m512i lanes) {
    lanes = _mm512_add_epi16(lanes, _mm512_slli_epi64(lanes, 16));
    lanes = _mm512_add_epi16(lanes, _mm512_slli_epi64(lanes, 32));
    __m512i zero = _mm512_setzero_si512();
    __m512i own = _mm512_shufflehi_epi16(_mm512_shufflelo_epi16(lanes, 0xff), 0xff);
    __m512i totals = _mm512_add_epi16(own, _mm512_alignr_epi64(own, zero, 7));
    totals = _mm512_add_epi16(totals, _mm512_alignr_epi64(totals, zero, 6));
    totals = _mm512_add_epi16(totals, _mm512_alignr_epi64(totals, zero, 4));
    return _mm512_add_epi16(lanes, _mm512_sub_epi16(totals, own));
}

/* A window's elements, one in each 16-bit lane. */
typedef struct {
    __mmask32 present, copies;
    __m512i starts, lengths, offsets;
} Elements;

static ALWAYS_INLINE Elements parse_window(const uint8_t *at, __m512i *entry) {
    __m512i window = _mm512_loadu_si512(at), low_byte = _mm512_set1_epi16(0xff);
    __m512i starts = find_elements(element_sizes(window), entry);
    __m512i tags = _mm512_and_si512(_mm512_permutexvar_epi8(starts, window), low_byte);
    __m512i extra =
        _mm512_permutex2var_epi8(window, _mm512_add_epi16(starts, _mm512_set1_epi16(0x0201)),
                                 _mm512_loadu_si512(at + WINDOW_BYTES));
    __mmask32 near = _mm512_test_epi16_mask(tags, _mm512_set1_epi16(COPY_1));
    __m512i counts = _mm512_srli_epi16(tags, 2);
    __m512i lengths =
        _mm512_mask_add_epi16(_mm512_add_epi16(counts, _mm512_set1_epi16(1)), near,
                              _mm512_and_si512(counts, _mm512_set1_epi16(7)), _mm512_set1_epi16(4));
    __m512i near_offsets = _mm512_or_si512(_mm512_and_si512(extra, low_byte),
                                           _mm512_slli_epi16(_mm512_srli_epi16(tags, 5), 8));
    Elements found = {.present = _mm512_cmplt_epu16_mask(starts, *entry)};
    found.copies = _mm512_mask_test_epi16_mask(found.present, tags, _mm512_set1_epi16(3));
    found.starts = _mm512_and_si512(starts, low_byte);
    found.lengths = _mm512_maskz_mov_epi16(found.present, lengths);
    found.offsets = _mm512_mask_mov_epi16(extra, near, near_offsets);
    return found;
}

static ALWAYS_INLINE void store_sources(const Elements *elements, __m512i targets,
                                        const uint8_t *window, const uint8_t *out,
                                        const uint8_t **sources) {
    /* Counted back from a point past the batch's output, a copy's source fits 17 bits. */
    __m512i literal_base = _mm512_set1_epi64((intptr_t)window + 1);
    __m512i copy_base = _mm512_set1_epi64((intptr_t)out);
    __mmask32 before = _mm512_mask_cmpgt_epu16_mask(elements->copies, elements->offsets, targets);
    __m512i places =
        _mm512_mask_sub_epi16(elements->starts, elements->copies, targets, elements->offsets);
    __m512i earlier_base = _mm512_set1_epi64((intptr_t)out - 0x10000);
    __m512i pick = _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7);
    for (int part = 0; part < 4; part++) {
        __m512i base = _mm512_mask_mov_epi64(literal_base, (__mmask8)(elements->copies >> 8 * part),
                                             copy_base);
        base = _mm512_mask_mov_epi64(base, (__mmask8)(before >> 8 * part), earlier_base);
        __m512i wide = _mm512_maskz_permutexvar_epi16(
            0x11111111, _mm512_add_epi64(pick, _mm512_set1_epi64(8 * part)), places);
        _mm512_storeu_si512(sources + 8 * part, _mm512_add_epi64(base, wide));
    }
}

/* Lists moves until there are enough, or a long element or the input's end is near. Windows are a
 * fixed step apart, so that the work on one need not wait for the one before. */
static ALWAYS_INLINE bool list_moves(Stream *stream, Moves *moves) {
    __m512i entry = _mm512_setzero_si512(), written = entry;
    __m512i behind = _mm512_set1_epi16((short)MIN(stream->out - stream->out_start, UINT16_MAX));
    const uint8_t *window = stream->in;
    __mmask32 bad_offsets = 0;
    size_t count = 0, end_place;
    for (;; window += WINDOW_BYTES) {
        Elements elements = parse_window(window, &entry);
        __m512i ends = _mm512_add_epi16(running_sums(elements.lengths), written);
        __m512i targets = _mm512_sub_epi16(ends, elements.lengths);
        written = _mm512_permutexvar_epi16(_mm512_set1_epi16(WINDOW_ELEMENTS - 1), ends);
        bad_offsets |= _mm512_mask_cmpge_epu16_mask(
            elements.copies, _mm512_sub_epi16(elements.offsets, _mm512_set1_epi16(1)),
            _mm512_adds_epu16(behind, targets));
        __m512i usual = _mm512_set1_epi16(MOVE_BYTES);
        usual = _mm512_mask_min_epu16(usual, elements.copies, usual, elements.offsets);
        _mm512_storeu_si512(moves->targets + count,
                            _mm512_mask_add_epi16(targets,
                                                  _mm512_cmpgt_epu16_mask(elements.lengths, usual),
                                                  targets, _mm512_set1_epi16((short)UNUSUAL_MOVE)));
        store_sources(&elements, targets, window, stream->out, moves->sources + count);
        count += (size_t)__builtin_popcount(elements.present);

        end_place = (uint8_t)_mm_cvtsi128_si32(_mm512_castsi512_si128(entry));
        if (end_place < WINDOW_BYTES || count > BATCH_ELEMENTS ||
            stream->in_end - window < 3 * WINDOW_BYTES)
            break;
        entry = _mm512_sub_epi8(entry, _mm512_set1_epi8(WINDOW_BYTES));
    }
    moves->count = count;
    moves->targets[count] = (uint16_t)_mm_cvtsi128_si32(_mm512_castsi512_si128(written));
    stream->in = window + end_place;
    return !bad_offsets && moves->targets[count] <= stream->out_end - stream->out;
}

/* Decodes some of the short elements that come next; the input has two windows left. */
static ALWAYS_INLINE bool decode_batch(Stream *stream) {
    Moves moves;
    if (!list_moves(stream, &moves)) return false;
    uint8_t *out = stream->out;
    size_t count = moves.count;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        ptrdiff_t target = (int16_t)moves.targets[i];
        if (LIKELY(target >= 0)) {
            move_bytes(out + target, moves.sources[i], MOVE_BYTES);
        } else {
            target &= UNUSUAL_MOVE - 1;
            size_t length = (size_t)(moves.targets[i + 1] - target) & (UNUSUAL_MOVE - 1);
            move_element(out + target, moves.sources[i], length);
        }
    }
    stream->out += moves.targets[count];
    return true;
}

#else

enum { BATCH_BYTES = 1024 };

/* For each tag: the element's length, with the high bits of a 1-byte offset above it. */
#define TAG_ENTRY(tag) ((tag) % 4 == COPY_1 ? 4 + (tag) / 4 % 8 + (tag) / 32 * 256 : (tag) / 4 + 1)
#define TAG_ENTRIES_4(n) TAG_ENTRY(n), TAG_ENTRY((n) + 1), TAG_ENTRY((n) + 2), TAG_ENTRY((n) + 3)
#define TAG_ENTRIES_16(n)                                                                          \
    TAG_ENTRIES_4(n), TAG_ENTRIES_4((n) + 4), TAG_ENTRIES_4((n) + 8), TAG_ENTRIES_4((n) + 12)
#define TAG_ENTRIES_64(n)                                                                          \
    TAG_ENTRIES_16(n), TAG_ENTRIES_16((n) + 16), TAG_ENTRIES_16((n) + 32), TAG_ENTRIES_16((n) + 48)
static const uint16_t TAG_ENTRIES[256] = {TAG_ENTRIES_64(0), TAG_ENTRIES_64(64),
                                          TAG_ENTRIES_64(128), TAG_ENTRIES_64(192)};

/* Decodes some of the elements that come next; the input has two windows left. Sizes are worked out
 * beforehand for every byte, were it a tag, so that the step to the next element is one load. */
static ALWAYS_INLINE bool decode_batch(Stream *stream) {
    static const uint32_t OFFSET_MASKS[] = {0, 0xff, 0xffff, 0};
    const uint8_t *in = stream->in;
    size_t span = MIN((size_t)(stream->in_end - in) / WINDOW_BYTES * WINDOW_BYTES - WINDOW_BYTES,
                      BATCH_BYTES);
    uint8_t sizes[BATCH_BYTES];
    for (size_t i = 0; i < span; i++) {
        uint8_t kind = in[i] & 3, literal_size = (uint8_t)((in[i] >> 2) + 2);
        sizes[i] = kind == LITERAL ? literal_size : (uint8_t)(kind + 1);
    }
    uint8_t *out = stream->out, *out_start = stream->out_start, *out_end = stream->out_end;
    size_t at = 0;
    while (at < span && out <= out_end) {
        size_t tag = in[at], entry = TAG_ENTRIES[tag], length = entry & 0xff;
        size_t offset = (load_u32(in + at + 1) & OFFSET_MASKS[tag & 3]) + (entry - length);
        uintptr_t copy = 0 - (uintptr_t)((tag & 3) != LITERAL);
        if (UNLIKELY(length > MOVE_BYTES || offset < (length & copy) ||
                     offset > (size_t)(out - out_start))) {
            stream->in = in + at, stream->out = out;
            if (!decode_element(stream)) return false;
            at = (size_t)(stream->in - in), out = stream->out;
            continue;
        }
        uintptr_t literal = (uintptr_t)(in + at + 1), earlier = (uintptr_t)out - offset;
        move_bytes(out, (const uint8_t *)(literal ^ ((literal ^ earlier) & copy)), MOVE_BYTES);
        out += length;
        at += sizes[at];
    }
    stream->in = in + at, stream->out = out;
    return out <= out_end;
}

#endif

static bool decompress(const uint8_t *stored, size_t stored_bytes, uint8_t *plain,
                       size_t plain_bytes) {
    const uint8_t *end = stored + stored_bytes;
    uint64_t stated_bytes;
    if (!varint_read(&stored, end, &stated_bytes) || stated_bytes != plain_bytes) return false;
    Stream stream = {stored, end, plain, plain, plain + plain_bytes};
    while (stream.in < end) {
        bool batch = end - stream.in >= 2 * WINDOW_BYTES && !is_long(*stream.in);
        if (!(batch ? decode_batch(&stream) : decode_element(&stream))) return false;
    }
    return stream.out == stream.out_end;
}

const SnappyKernels KERNELS_NAME(snappy_kernels) = {.decompress = decompress};
