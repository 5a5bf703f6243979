/* definition.h: an object's definition as bytes, as DEFINITION_TREE holds it. */
#pragma once
#include "store/object.h"

/* Replaces the contents of `out`. */
MUST_CHECK Status definition_encode(const Object *object, Buffer *out, Error *err);
/* A shared object with no tree, as by object_create. Bytes that make no sense are an error. */
MUST_CHECK Status definition_decode(Arena *holder, const char *bytes, size_t length, Object **out,
                                    Error *err);

/* A new object with the same definition, but no tree and no rows; a sequence is at its start. */
MUST_CHECK Status definition_copy(Arena *holder, const Object *object, Object **out, Error *err);
