#include "kernel/csv_write_kernels.h"

#include "kernel/byte_vector.h"
#include "kernel/digits.h"

enum { INTEGER_MAX_BYTES = 20 };

/* What only a quoted field may hold. */
#define SPECIAL_BYTES(lines) ((const char[]){(lines)->separator, (lines)->quote, '\n', '\r'})

static size_t measure(const CsvLines *lines) {
    size_t cell_bytes = INTEGER_MAX_BYTES + lines->null_text.length + 1;
    size_t bytes = lines->row_count * (cell_bytes * (size_t)lines->column_count + 1);
    for (int column = 0; column < lines->column_count; column++) {
        if (lines->columns[column].kind != CSV_CELLS_TEXT) continue;
        const Text *texts = lines->columns[column].values;
        /* Every byte could be a quote. */
        for (uint32_t row = 0; row < lines->row_count; row++)
            bytes += 2 * (size_t)texts[row].length;
    }
    return bytes;
}

/* text_data, for lengths on both sides of the inline limit, which a branch would mispredict. */
static ALWAYS_INLINE const char *text_data_branchless(const Text *text) {
    const char *pointer = text->pointer;
    __asm__("" : "+r"(pointer));
    return text_is_inline(text) ? text->bytes : pointer;
}

static ALWAYS_INLINE ByteVector copy_vector(char *out, const char *data) {
    ByteVector bytes = byte_vector_load(data);
    memcpy(out, &bytes, sizeof bytes);
    return bytes;
}

static char *write_quoted(char *out, const char *data, size_t length, char quote) {
    *out++ = quote;
    while (length > 0) {
        ByteVector bytes = copy_vector(out, data);
        size_t step = MIN(length, sizeof bytes);
        uint64_t quotes = mask_first(byte_vector_equal(bytes, quote), (uint32_t)step);
        if (quotes) {
            step = (size_t)__builtin_ctzll(quotes) + 1;
            out[step] = quote;
        }
        out += step + (quotes != 0);
        data += step;
        length -= step;
    }
    *out++ = quote;
    return out;
}

/* Text that is long, needs quotes, or might be taken for NULL. */
static __attribute__((noinline)) char *write_unusual(const CsvLines *lines, const Text *text,
                                                     char *out) {
    const char *data = text_data(text);
    bool needs_quotes = text->length == 0 || text_equal(text, &lines->null_text);
    for (uint32_t at = 0; at < text->length && !needs_quotes; at += sizeof(ByteVector)) {
        uint64_t special =
            byte_vector_equal_any(copy_vector(out + at, data + at), SPECIAL_BYTES(lines));
        needs_quotes = mask_first(special, MIN(text->length - at, 64U)) != 0;
    }
    return needs_quotes ? write_quoted(out, data, text->length, lines->quote) : out + text->length;
}

static char *write_lines(const CsvLines *lines, char *restrict out) {
    const CsvCells *first = lines->columns, *end = first + lines->column_count;
    const char separator = lines->separator;
    ByteSet special_bytes;
    const uint32_t quick_bytes =
        byte_set_init(&special_bytes, SPECIAL_BYTES(lines)) ? sizeof(ByteVector) : 0;
    const Text null_text = lines->null_text;
    for (size_t row = 0, row_count = lines->row_count; row < row_count; row++) {
        for (const CsvCells *cells = first; cells < end; cells++) {
            if (UNLIKELY(cells->nulls[row])) {
                if (null_text.length) out = mempcpy(out, text_data(&null_text), null_text.length);
            } else if (LIKELY(cells->kind == CSV_CELLS_TEXT)) {
                const Text *text = (const Text *)cells->values + row;
                uint32_t length = text->length;
                uint64_t special = byte_vector_in_set(copy_vector(out, text_data_branchless(text)),
                                                      &special_bytes);
                if (LIKELY(length - 1 < quick_bytes && !mask_first(special, length) &&
                           text->words[0] != null_text.words[0]))
                    out += length;
                else
                    out = write_unusual(lines, text, out);
            } else if (cells->kind == CSV_CELLS_INT64) {
                out = digits_write_signed(out, ((const int64_t *)cells->values)[row]);
            } else {
                out = digits_write_signed(out, ((const int32_t *)cells->values)[row]);
            }
            *out++ = separator;
        }
        out += first == end;
        out[-1] = '\n';
    }
    return out;
}

const CsvWriteKernels KERNELS_NAME(csv_write_kernels) = {.measure = measure, .write = write_lines};
