/* decoder.h: the text fields of one column, to a vector. One thread uses a decoder. */
#pragma once
#include "column/spelling/datetime.h"
#include "column/vector.h"
#include "format/csv/dialect.h"
#include "kernel/csv_field_kernels.h"

/* Where the fields being decoded come from, and which of them the kernels cannot take. */
typedef struct {
    const InputFile *file;
    uint64_t place; /* added to a position, wrapping, it gives the place that a survey notes */
    bool trims, has_padded_quotes, has_doubled_quotes;
} CsvFieldOrigin;

/* How a column's text is read. */
typedef struct {
    Type type;
    char decimal_mark;
    DateOrder date_order;
} CsvReading;

typedef struct {
    Isa isa;
    const CsvFieldOrigin *origin;
    const CsvFieldKernels *kernels;
    const char *null_text; /* NULL if there is none */
    Arena *copies;         /* text that differs from the file's; the owner resets it */
    /* Room for one call. */
    CsvNumbers numbers;
    uint32_t *other_rows;
    Text *texts;
    uint8_t *text_nulls;
} CsvDecoder;

MUST_CHECK Status csv_decoder_create(Isa isa, Arena *arena, const CsvFieldOrigin *origin,
                                     const char *null_text, CsvDecoder **out, Error *err);

/* The fields as written, but for their quotes. The vector lies in `space`, whose NULL flags are all
 * filled in, and long text in the chunk or in `copies`. */
MUST_CHECK Status csv_decode_texts(CsvDecoder *decoder, const CsvFields *fields,
                                   const VectorSpace *space, Vector *out, Error *err);

/* The same into `decoder->texts` and `decoder->text_nulls`. */
MUST_CHECK Status csv_decode_scratch_texts(CsvDecoder *decoder, const CsvFields *fields,
                                           Error *err);

/* Reads the plainly spelled numbers into `numbers`, and gives the fields that are left. */
CsvFields csv_decode_plain_numbers(CsvDecoder *decoder, const CsvFields *fields,
                                   CsvNumbers *numbers);

#define CSV_SECONDS_PER_DAY (MICROS_PER_DAY / MICROS_PER_SECOND)

/* The same for dates: `digits` are seconds since 1970, and `scales` 1 where a time is written. */
CsvFields csv_decode_plain_dates(CsvDecoder *decoder, const CsvFields *fields, CsvNumbers *dates);

/* The fields as a type that is not text. One that does not fit means that the file has changed. */
MUST_CHECK Status csv_decode_values(CsvDecoder *decoder, const CsvFields *fields,
                                    const CsvReading *reading, const VectorSpace *space,
                                    Vector *out, Error *err);

/* One value, without spaces round it, into `out`. False if it does not fit. */
bool csv_read_value(Cursor text, const CsvReading *reading, void *out);

/* With its quotes and spaces. */
static inline Cursor csv_field(const CsvFields *fields, uint32_t i) {
    const uint32_t *ends = fields->ends + fields->rows[i];
    return (Cursor){fields->bytes + ends[0] + 1, fields->bytes + ends[1]};
}

static inline Cursor csv_cell(const Text *text) {
    return cursor_trimmed(text_data(text), text->length);
}
