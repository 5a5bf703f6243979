/* json_spelling.h: values as JSON.
 *
 * Booleans and finite numbers are bare. A list is an array; a struct is an object, and so is a map,
 * whose keys become strings. Every other value is a string in its standard spelling. */
#pragma once
#include "base/buffer.h"
#include "column/value.h"

/* Appends any value, NULL included. */
MUST_CHECK Status json_append_value(Buffer *out, const Value *value, Error *err);
MUST_CHECK Status json_append_string(Buffer *out, const char *text, size_t length, Error *err);
