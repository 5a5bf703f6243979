/* expression.h: scalar expressions. Types are resolved by the makers in expr/expr.h. */
#pragma once
#include "plan/bind/binder.h"

MUST_CHECK Status bind_term(const Context *context, const AstExpr *ast, Term *out, Error *err);
MUST_CHECK Status bind_terms(const Context *context, const AstExprs *asts, Terms *out, Error *err);
/* In its preferred type. */
MUST_CHECK Status bind_expr(const Context *context, const AstExpr *ast, const Expr **out,
                            Error *err);
/* `construct` names what takes the condition, for the error. */
MUST_CHECK Status bind_boolean(const Context *context, const AstExpr *ast, const char *construct,
                               const Expr **out, Error *err);

/* The value of an expression that must read no column, converted to `type` by assignment. With
 * TYPE_UNKNOWN it keeps its own type, or is text. `what` names it, for the error. */
MUST_CHECK Status constant_value(Binder *binder, const Expr *expr, const char *what, Type type,
                                 Value *out, Error *err);
MUST_CHECK Status bind_constant(Environment environment, const AstExpr *ast, const char *what,
                                Type type, Value *out, Error *err);
