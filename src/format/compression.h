/* compression.h: gzip, zstd and LZ4 as self-contained frames, which may follow one another.
 *
 * A compressor or an expander lives in its arena, and one thread uses it at a time. */
#pragma once
#include "base/buffer.h"

typedef enum { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD, COMPRESSION_LZ4 } Compression;

enum { COMPRESSION_SIGNATURE_BYTES = 4 };

/* By the first bytes of some data. */
Compression compression_of_signature(const char start[COMPRESSION_SIGNATURE_BYTES]);
/* By a name such as "gzip" or an extension such as "gz", in any case. */
bool compression_of_name(const char *name, Compression *out);
const char *compression_name(Compression compression);
const char *compression_extension(Compression compression);

typedef struct Compressor Compressor;

MUST_CHECK Status compressor_create(Arena *arena, Compression compression, Compressor **out,
                                    Error *err);
/* Appends one frame that holds the bytes. */
MUST_CHECK Status compressor_append(Compressor *compressor, const void *bytes, size_t length,
                                    Buffer *out, Error *err);

typedef struct Expander Expander;

/* A step moves both places on, and lowers both counts. */
typedef struct {
    const char *in;
    size_t in_bytes;
    char *out;
    size_t out_bytes;
    bool at_frame_end; /* all that was taken in has been given out, and it was whole frames */
} Expansion;

MUST_CHECK Status expander_create(Arena *arena, Compression compression, Expander **out,
                                  Error *err);
/* Expands some of the input. The error for damaged data does not name the file. */
MUST_CHECK Status expander_step(Expander *expander, Expansion *expansion, Error *err);
