/* reading.h: the query that a statement reads its rows with. */
#pragma once
#include "base/error.h"
#include "sql/ast.h"

/* For UPDATE and DELETE it is a SELECT of their tables and WHERE. Fails if the statement has no
 * query, or changes a table in its WITH. `*out` may share parts with the statement. */
MUST_CHECK Status statement_reading(Arena *arena, const AstStatement *statement,
                                    const AstQuery **out, Error *err);
