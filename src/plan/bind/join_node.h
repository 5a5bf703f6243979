/* join_node.h: the plan for a join whose sides and condition are bound. */
#pragma once
#include "plan/bind/condition.h"
#include "plan/bind/from.h"

typedef struct {
    Binder *binder;
    const AstJoin *ast;
    JoinKind kind;
    FromItem sides[2];
    Condition condition;
    bool dependent;
} Joining;

/* Sets `dependent`, for a join that has a LATERAL query on its right. */
MUST_CHECK Status join_check_lateral(Joining *join, Error *err);
MUST_CHECK Status join_make_node(Joining *join, PlanNode **out, Error *err);
