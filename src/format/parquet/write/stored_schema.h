/* stored_schema.h: the fields by which a Parquet file holds SQL's columns. */
#pragma once
#include "column/schema.h"
#include "format/parquet/metadata.h"

/* Gives the footer a field for each column. Other readers need distinct names, so a repeated one
 * gets a number. Lists and maps have the format's three levels. */
MUST_CHECK Status stored_schema(Arena *arena, const Schema *schema, Footer *out, Error *err);
