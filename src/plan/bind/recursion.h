/* recursion.h: a WITH query of the form `start UNION [ALL] step`, whose step reads the rows that
 * the round before it added. */
#pragma once
#include "plan/bind/binder.h"

/* Start with only `ast`. */
typedef struct {
    const AstCte *ast;
    bool in_start;
    PlanNode *node;  /* set while the step is bound */
    Outputs outputs; /* over the node's columns */
    int read_count;
} Recursion;

bool may_be_recursive(const AstQuery *query);

/* Binds the query, which is a plain union if it never reads itself. */
MUST_CHECK Status bind_recursion(Environment environment, Recursion *recursion, BoundQuery *out,
                                 Error *err);

/* A use of the query within itself. */
MUST_CHECK Status recursion_read(Binder *binder, Recursion *recursion, BoundQuery *out, Error *err);
