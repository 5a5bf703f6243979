/* batch_source.h: one batch as a Source, without copying it. */
#pragma once
#include "column/source.h"

/* The source lives in `arena`. The schema's names and the batch's vectors must outlive it. */
MUST_CHECK Status batch_source_create(Arena *arena, const Schema *schema, Batch batch, Source **out,
                                      Error *err);
