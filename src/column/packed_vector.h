/* packed_vector.h: a vector as one run of bytes, for temporary files. */
#pragma once
#include "base/buffer.h"
#include "column/vector.h"

/* Appends the values, then any NULL flags, then the long texts. Codes become their texts. */
MUST_CHECK Status vector_pack(Buffer *out, Vector vector, Type type, uint32_t count, Error *err);

/* The vector in `bytes`, which are aligned to 16 and are changed in place. */
Vector vector_unpack(char *bytes, Type type, uint32_t count, bool has_nulls);
