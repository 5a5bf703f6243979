/* ordered_text.h: text that workers make in parallel, written out in morsel order.
 *
 * A worker appends to its buffer and hands it over. Whoever finds the next text in order ready, and
 * nobody writing, writes it; the others go back to work. Only a worker that is far ahead waits, so
 * memory stays bounded. If the file is compressed, each worker compresses its own text.
 * Morsels follow the rules of column/sink.h. */
#pragma once
#include "base/buffer.h"
#include "base/query.h"
#include "format/output_file.h"

typedef struct OrderedText OrderedText;

/* Anything that comes before the first morsel is written straight to `file`, as is anything after
 * the last one has ended. */
MUST_CHECK Status ordered_text_create(Query *query, Arena *arena, OutputFile *file,
                                      OrderedText **out, Error *err);

/* Where the worker appends more of `morsel`, until its next call. */
MUST_CHECK Status ordered_text_buffer(OrderedText *text, int worker_id, size_t morsel, Buffer **out,
                                      Error *err);
MUST_CHECK Status ordered_text_end_morsel(OrderedText *text, int worker_id, size_t morsel,
                                          Error *err);
