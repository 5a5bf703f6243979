/* csv_index_kernels.h: finds where the fields of CSV text end, 64 bytes at a time.
 *
 * A field ends at a separator, CR or LF outside quotes, so CRLF is a line and then an empty one.
 * A quote opens a field only if nothing but spaces comes before it there; elsewhere it is an
 * ordinary character. Inside quotes, two quotes stand for one. */
#pragma once
#include "kernel/isa.h"

enum { CSV_INDEX_MAX_BLOCKS = 256 };

typedef enum {
    CSV_INDEX_GOING,
    CSV_INDEX_STOPPED,         /* at the line end asked for, which is the last of the ends */
    CSV_INDEX_TEXT_AFTER_QUOTE /* `at` is where something other than spaces follows a closing one */
} CsvIndexState;

/* Positions count from `bytes`. Fill in the first group, set `at` to `begin`, and zero the rest. */
typedef struct {
    const char *bytes; /* 64 zero bytes follow the last */
    uint32_t begin;    /* where a record starts */
    uint32_t length;
    uint32_t stop; /* the first line end here or later is the last thing indexed */
    char separator, quote;

    CsvIndexState state;
    uint32_t at;
    uint32_t line_count; /* of the ends found, those that end a line */
    /* These may also be set by text a little past the stop. */
    bool has_doubled_quotes, has_padded_quotes, has_non_ascii;
    bool in_quotes, in_field, after_quote; /* about the byte before `at` */
} CsvIndex;

typedef struct {
    /* Goes on for up to `block_count` blocks of 64 bytes, 1 to the maximum, or until the text or
     * the state ends it. Lists the ends found and returns how many. `ends` needs room for one per
     * byte, and 64 more. */
    uint32_t (*index)(CsvIndex *index, uint32_t block_count, uint32_t *ends);
} CsvIndexKernels;

DECLARE_KERNELS(CsvIndexKernels, csv_index_kernels)

static ALWAYS_INLINE bool is_line_end(char c) { return c == '\n' || c == '\r'; }
