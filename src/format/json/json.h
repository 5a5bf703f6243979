/* json.h: JSON Lines files as sinks.
 *
 * Each row is an object on its own line. Booleans and finite numbers are written as such; every
 * other value is a string in its standard spelling. */
#pragma once
#include "column/sink.h"
#include "format/output_file.h"

/* Finishing the sink commits `file`. */
MUST_CHECK Status json_create_sink(Query *query, Arena *arena, const Schema *schema,
                                   OutputFile *file, Sink **out, Error *err);
