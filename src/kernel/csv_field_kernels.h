/* csv_field_kernels.h: one column of indexed CSV text, to values.
 *
 * These handle the common spellings, and leave the rest to the caller. An empty field is NULL. */
#pragma once
#include "kernel/isa.h"
#include "kernel/text.h"

/* Field i lies between the positions `ends[rows[i]]` and `ends[rows[i] + 1]`. */
typedef struct {
    const char *bytes; /* may be read 64 bytes before and after any field */
    const uint32_t *ends, *rows;
    uint32_t count;
    char quote;
} CsvFields;

/* Field i is `digits[i] / 10^scales[i]`, unless it is NULL or listed in `others`; then both are 0
 * and `nulls[i]` is 1. */
typedef struct {
    int64_t *digits;
    uint8_t *scales; /* NULL to accept only integers */
    uint8_t *nulls;
    uint32_t *others;
    uint32_t null_count, other_count;
} CsvNumbers;

typedef struct {
    /* Views of the fields, less the first and last byte of those that start with a quote.
     * Returns the number of NULLs. `out` needs room for a multiple of 8 views. */
    uint32_t (*texts)(const CsvFields *fields, Text *out, uint8_t *nulls);
    /* Reads `-12` and `-12.50`, quoted or not, with no needless leading zero: integers that fit
     * 64 bits, and up to 18 digits with a point. `out` needs room for a multiple of 8 fields. */
    void (*numbers)(const CsvFields *fields, CsvNumbers *out);
    /* Whether any text that is not NULL starts otherwise than a number or a date does. */
    bool (*any_word)(const Text *texts, const uint8_t *nulls, uint32_t count);
} CsvFieldKernels;

DECLARE_KERNELS(CsvFieldKernels, csv_field_kernels)
