/* xlsx.h: an Excel workbook of one sheet, as a sink. The rules are in docs/files.md. */
#pragma once
#include "column/sink.h"
#include "format/output_file.h"

/* Finishing the sink commits `file`. */
MUST_CHECK Status xlsx_create_sink(Query *query, Arena *arena, const Schema *schema,
                                   OutputFile *file, Sink **out, Error *err);
