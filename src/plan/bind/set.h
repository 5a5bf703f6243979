/* set.h: UNION, INTERSECT and EXCEPT, by position or by name. */
#pragma once
#include "plan/bind/binder.h"

typedef LIST(BoundQuery) BoundQueries;

MUST_CHECK Status bind_set(Environment environment, const AstQuery *ast, BoundQuery *out,
                           Error *err);

/* Applies the operator of `set` to two or more `inputs`, from left to right. */
MUST_CHECK Status combine_queries(Binder *binder, const AstSet *set, BoundQueries *inputs,
                                  BoundQuery *out, Error *err);

/* Gives all inputs the same columns, in the same order and of the same types. */
MUST_CHECK Status line_up_queries(Binder *binder, const AstSet *set, BoundQueries *inputs,
                                  Error *err);
