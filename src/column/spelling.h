/* spelling.h: values to and from their standard text, which is PostgreSQL's, except that booleans
 * are written `true` and `false`. Casts, literals, and text files all spell values through here. */
#pragma once
#include "base/buffer.h"
#include "column/vector.h"

/* Reads `text` as `type` into `out`, one value of the type's storage. Spaces round anything but
 * text are ignored, and extra decimals are rounded. Bytes are decoded into `arena`; text stays a
 * view of the input. Fails with PostgreSQL's SQLSTATE and a message that quotes the text. */
MUST_CHECK Status spelling_parse(Arena *arena, Type type, const char *text, size_t length,
                                 void *out, Error *err);

/* The narrowest numeric type that holds the number in `text` exactly, if there is one. */
bool spelling_numeric_type(const char *text, size_t length, Type *out);

/* No value of a fixed-width storage is spelled longer, or has more bytes scribbled on. */
enum { SPELLING_MAX_BYTES = 96 };

/* Spells one value of a type whose storage is not STORAGE_TEXT. Returns the length. */
size_t spelling_format(Type type, const void *value, char *out);
/* Appends the spelling of any value that is not NULL. That of a nested one is JSON. */
MUST_CHECK Status spelling_append(Buffer *out, const Value *value, Error *err);

/* How much of a value a message should quote: all of a short one, else whole characters. */
int spelling_quoted_length(const char *text, size_t length);
