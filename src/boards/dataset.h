/* dataset.h: what a path starts from, or a board brings in: a file, a table, a query or a path. */
#pragma once
#include "boards/compiler.h"

/* Opens the dataset in `holder[key]`, and fails if its columns are not those recorded for it. */
MUST_CHECK Status dataset_open(Compiler *compiler, json_t *holder, const char *key, Dataset *out,
                               Error *err);

/* A short name for it that may start a column's name, such as a file's stem. */
const char *dataset_stem(Compiler *compiler, const json_t *dataset);
