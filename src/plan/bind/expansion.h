/* expansion.h: calls that stand for other SQL: the catalog's functions, some of other dialects,
 * casts to regclass, and `= ANY` of an array's text. */
#pragma once
#include "plan/bind/binder.h"

/* Gives what is to be bound in the call's place, or NULL if it is an ordinary call. */
MUST_CHECK Status expand_call(const Context *context, const AstExpr *call, const AstExpr **out,
                              Error *err);
