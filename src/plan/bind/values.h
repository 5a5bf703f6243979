/* values.h: VALUES lists. */
#pragma once
#include "plan/bind/binder.h"

MUST_CHECK Status bind_values(Environment environment, const AstQuery *ast, BoundQuery *out,
                              Error *err);
