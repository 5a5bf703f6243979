/* decoder.h: the fields of a chunk's column, to a vector. One thread uses a decoder. */
#pragma once
#include "column/spelling/datetime.h"
#include "column/vector.h"
#include "format/csv/chunk.h"

/* How a column's text is read. */
typedef struct {
    Type type;
    char decimal_mark;
    DateOrder date_order;
} CsvReading;

typedef struct {
    const CsvChunk *chunk;
    const CsvFieldKernels *kernels;
    const char *null_text; /* NULL if there is none */
    Arena *copies;         /* text that differs from the file's; the owner resets it */
    /* Room for one call. */
    CsvNumbers numbers;
    uint32_t *other_rows;
    Text *texts;
    uint8_t *text_nulls;
} CsvDecoder;

MUST_CHECK Status csv_decoder_create(Arena *arena, const CsvChunk *chunk, const char *null_text,
                                     CsvDecoder **out, Error *err);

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

static inline Cursor csv_cell(const Text *text) {
    return cursor_trimmed(text_data(text), text->length);
}
