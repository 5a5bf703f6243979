/* nested_import.h: Arrow's lists, structs and maps to vectors of nested values. The arrays are not
 * trusted. One thread uses an importer. */
#pragma once
#include "format/arrow/array_import.h"

typedef struct ArrowNestedImporter ArrowNestedImporter;

/* The type is a nested one that arrow_type_to_sql accepts, and must outlive the importer. */
MUST_CHECK Status arrow_nested_importer_create(Arena *arena, Isa isa, const ArrowType *type,
                                               ArrowNestedImporter **out, Error *err);
/* Like arrow_import, but the vector lies in the importer until the next call. */
MUST_CHECK Status arrow_import_nested(ArrowNestedImporter *importer, const ArrowBuffers *buffers,
                                      ArrowRows rows, Vector *out, Error *err);
