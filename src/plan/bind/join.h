/* join.h: joins in a FROM clause: their conditions, and the columns that USING merges. */
#pragma once
#include "plan/bind/from.h"

MUST_CHECK Status bind_join(Block *block, const AstJoin *ast, const Scope *lateral, FromItem *out,
                            Error *err);
