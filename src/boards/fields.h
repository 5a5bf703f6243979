/* fields.h: the fields of a path's JSON objects, checked as they are read.
 *
 * A field that is null counts as absent. Text lives as long as its object. A list of `words` has
 * single spaces between them. */
#pragma once
#include "boards/compiler.h"

/* Fails unless it is an object whose fields are all among `words`. */
MUST_CHECK Status fields_allow(Compiler *compiler, const json_t *object, const char *words,
                               Error *err);

/* NULL if absent. */
json_t *field_get(const json_t *object, const char *key);
/* `*out` is NULL if it is absent. */
MUST_CHECK Status field_text(const json_t *object, const char *key, const char **out, Error *err);
MUST_CHECK Status field_required_text(const json_t *object, const char *key, const char **out,
                                      Error *err);
/* False if absent. */
MUST_CHECK Status field_flag(const json_t *object, const char *key, bool *out, Error *err);
/* NULL if absent, which Jansson takes for an empty array. */
MUST_CHECK Status field_list(const json_t *object, const char *key, json_t **out, Error *err);
/* The position of its value among `words`; 0 if absent. */
MUST_CHECK Status field_choice(Compiler *compiler, const json_t *object, const char *key,
                               const char *words, int *out, Error *err);

/* These name columns of `rows`, and give them as it spells them. */
MUST_CHECK Status field_column(Compiler *compiler, const json_t *object, const char *key,
                               const Dataset *rows, const char **out, Error *err);
MUST_CHECK Status field_columns(Compiler *compiler, const json_t *object, const char *key,
                                const Dataset *rows, Names *out, Error *err);

/* A string, number or boolean as a SQL literal. */
MUST_CHECK Status json_literal(Compiler *compiler, const json_t *value, const char **out,
                               Error *err);
