#include "kernel/csv_field_kernels.h"

#include "kernel/byte_vector.h"
#include "kernel/digits.h"

enum { INTEGER_MAX_DIGITS = 19, DECIMAL_MAX_DIGITS = 18 };

typedef struct {
    const char *data;
    uint32_t length;
    bool is_null;
} Field;

static ALWAYS_INLINE Field field_at(const CsvFields *fields, uint32_t i) {
    const uint32_t *ends = fields->ends + fields->rows[i];
    const char *data = fields->bytes + ends[0] + 1;
    uint32_t length = ends[1] - ends[0] - 1, quoted = *data == fields->quote;
    return (Field){data + quoted, length - 2 * quoted, length == 0};
}

static ALWAYS_INLINE void store_view(Text *out, const char *data, uint32_t length) {
#ifdef __AVX512BW__
    bool is_inline = length <= TEXT_INLINE_BYTES;
    uint32_t kept = _bzhi_u32(UINT32_MAX, MIN(length, (uint32_t)TEXT_INLINE_BYTES));
    __m128i view = _mm_maskz_loadu_epi8((__mmask16)(kept << sizeof length), data - sizeof length);
    memcpy(out, &view, sizeof view);
    out->length = length;
    /* An inline view's pointer goes to the next view, or the slack, in place of a branch. */
    out[is_inline].pointer = data;
#else
    *out = text_view_padded(data, length);
#endif
}

static uint32_t read_texts(const CsvFields *given, Text *restrict out, uint8_t *restrict nulls) {
    const CsvFields fields = *given;
    uint32_t null_count = 0;
    for (uint32_t i = 0; i < fields.count; i++) {
        Field field = field_at(&fields, i);
        store_view(&out[i], field.data, field.length);
        nulls[i] = field.is_null;
        null_count += field.is_null;
    }
    return null_count;
}

/* The values of the `count` digits, 1 to 8, before `end`. */
static ALWAYS_INLINE uint64_t load_digits(const char *end, uint32_t count) {
    uint64_t word;
    memcpy(&word, end - sizeof word, sizeof word);
    return (word ^ DIGITS_ZEROS) & UINT64_MAX << 8 * (8 - count);
}

/* Reads the 9 to 19 digits before `end`. */
static ALWAYS_INLINE bool read_long_digits(const char *end, uint32_t count, uint64_t *out) {
    const uint64_t power = DIGITS_PER_WORD_POWER;
#ifdef __AVX2__
    static const int64_t window[8] = {0, 0, 0, 0, -1, -1, -1, -1};
    __m256i values = _mm256_loadu_si256((const __m256i_u *)(end - sizeof values));
    values = _mm256_xor_si256(values, _mm256_set1_epi8('0'));
    values = _mm256_and_si256(
        values, _mm256_loadu_si256((const __m256i_u *)((const char *)window + count)));
    __m256i excess = _mm256_subs_epu8(values, _mm256_set1_epi8(9));
    __m256i pairs = _mm256_maddubs_epi16(values, _mm256_set1_epi16(10 | 1 << 8));
    __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(100 | 1 << 16));
    __m256i eights =
        _mm256_madd_epi16(_mm256_packus_epi32(fours, fours), _mm256_set1_epi32(10000 | 1 << 16));
    uint64_t high = (uint64_t)_mm256_extract_epi64(eights, 0) >> 32;
    uint64_t low = (uint64_t)_mm256_extract_epi64(eights, 2);
    *out = (high * power + (uint32_t)low) * power + (low >> 32);
    return _mm256_testz_si256(excess, excess);
#else
    uint64_t low = load_digits(end, 8), middle = load_digits(end - 8, MIN(count - 8, 8U));
    uint64_t high = count > 16 ? load_digits(end - 16, count - 16) : 0;
    *out = (digits_join(high) * power + digits_join(middle)) * power + digits_join(low);
    return !(digits_faults(high) | digits_faults(middle) | digits_faults(low));
#endif
}

/* False unless the `count` bytes at `data` are 1 to 19 digits. */
static ALWAYS_INLINE bool read_digits(const char *data, uint32_t count, uint64_t *out) {
    if (count - 1 >= 8)
        return count - 1 < INTEGER_MAX_DIGITS && read_long_digits(data + count, count, out);
    uint64_t values = load_digits(data + count, count);
    *out = digits_join(values);
    return !digits_faults(values);
}

static ALWAYS_INLINE bool read_number(Field field, bool allows_point, int64_t *out,
                                      uint8_t *scale) {
    uint64_t negative = *field.data == '-', digits = 0;
    const char *data = field.data + negative;
    uint32_t length = field.length - (uint32_t)negative, whole = length;
    if (allows_point) {
        uint64_t points = byte_vector_equal(byte_vector_load(data), '.');
        if (points) whole = MIN((uint32_t)__builtin_ctzll(points), length);
    }
    if (UNLIKELY(!read_digits(data, whole, &digits) || ((*data == '0') & (whole > 1))))
        return false;
    if (whole < length) {
        uint64_t fraction = 0;
        uint32_t decimals = length - whole - 1;
        if (length - 1 > DECIMAL_MAX_DIGITS || !read_digits(data + whole + 1, decimals, &fraction))
            return false;
        digits = digits * digits_power(decimals) + fraction;
        *scale = (uint8_t)decimals;
    }
    /* This also turns away a negative zero, whose sign only a float keeps. */
    if (UNLIKELY(digits - negative > INT64_MAX)) return false;
    *out = (int64_t)((digits ^ -negative) + negative);
    return true;
}

static ALWAYS_INLINE void number_loop(const CsvFields *given, bool allows_point, CsvNumbers *out) {
    const CsvFields fields = *given;
    int64_t *digits = out->digits;
    uint8_t *scales = out->scales;
    memset(out->nulls, 0, fields.count);
    out->null_count = out->other_count = 0;
    for (uint32_t i = 0; i < fields.count; i++) {
        Field field = field_at(&fields, i);
        uint8_t scale = 0;
        if (UNLIKELY(!read_number(field, allows_point, &digits[i], &scale))) {
            digits[i] = scale = 0;
            out->nulls[i] = 1;
            out->others[out->other_count] = i;
            out->other_count += !field.is_null;
            out->null_count += field.is_null;
        }
        if (allows_point) scales[i] = scale;
    }
}

static void read_numbers(const CsvFields *fields, CsvNumbers *out) {
    if (out->scales)
        number_loop(fields, true, out);
    else
        number_loop(fields, false, out);
}

static bool any_word(const Text *texts, const uint8_t *nulls, uint32_t count) {
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t first = (uint32_t)(texts[i].words[0] >> 32) & 0xff;
        found |= (first - '-' > '9' - '-') & (nulls[i] ^ 1U);
    }
    return found;
}

const CsvFieldKernels KERNELS_NAME(csv_field_kernels) = {
    .texts = read_texts,
    .numbers = read_numbers,
    .any_word = any_word,
};
