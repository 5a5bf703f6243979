/* page_writer.h: compresses pages and puts them after their headers. One thread uses a writer. */
#pragma once
#include "format/parquet/metadata.h"

typedef struct PageWriter PageWriter;

/* How one column's pages have compressed, so that little time goes to those that do not. */
typedef struct {
    uint32_t pages_to_store; /* without trying */
    uint32_t last_pause;
} CompressionRecord;

/* NULL stands for the default. */
MUST_CHECK Status codec_from_name(const char *name, Codec *out, Error *err);

MUST_CHECK Status page_writer_create(Arena *arena, Codec codec, PageWriter **out, Error *err);
/* Appends a page to `out`, and adds its sizes to the chunk's. `header` lacks only its sizes, and
 * `body` is not empty. */
MUST_CHECK Status page_writer_append(PageWriter *writer, PageHeader header, const Buffer *body,
                                     CompressionRecord *record, Chunk *chunk, Buffer *out,
                                     Error *err);
