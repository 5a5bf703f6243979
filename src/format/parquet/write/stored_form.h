/* stored_form.h: how columns and values are put in a Parquet file. */
#pragma once
#include "column/schema.h"
#include "format/parquet/metadata.h"

/* One field for each column. Other readers need distinct names, so a repeated one gets a number. */
MUST_CHECK Status stored_fields(Arena *arena, const Schema *schema, Field **out, Error *err);

/* The bytes of `count` values in the PLAIN encoding. */
size_t stored_plain_bytes(Type type, const void *values, size_t count);
/* Appends that encoding of values, none NULL, held as `type` says. */
MUST_CHECK Status stored_append_plain(Buffer *out, Type type, const void *values, size_t count,
                                      Error *err);
