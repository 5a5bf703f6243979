/* array_text.h: PostgreSQL's spelling of an array of one dimension, such as `{1,"a b",NULL}`.
 *
 * There is no array type. This text is how drivers pass a list, and how catalog views show one. */
#pragma once
#include "column/value.h"

typedef LIST(const char *) ArrayItems; /* NULL for a NULL */

MUST_CHECK Status array_text_split(Arena *arena, const Text *text, ArrayItems *out, Error *err);
