/* comparison.h: comparisons of values and of rows, BETWEEN, and IN with a list. */
#pragma once
#include "plan/bind/binder.h"

CompareOp compare_op_of(AstCompareOp op);

MUST_CHECK Status compare_terms(Binder *binder, CompareOp op, Term left, Term right,
                                const Expr **out, Error *err);
/* Rows are ordered by their first fields that differ. */
MUST_CHECK Status compare_rows(Binder *binder, CompareOp op, const Terms *left, const Terms *right,
                               const Expr **out, Error *err);

/* The fields of a row, or else the value as a row of one. */
MUST_CHECK Status bind_row(const Context *context, const AstExpr *ast, Terms *out, Error *err);

MUST_CHECK Status bind_comparison(const Context *context, const AstExpr *ast, const Expr **out,
                                  Error *err);
MUST_CHECK Status bind_between(const Context *context, const AstExpr *ast, const Expr **out,
                               Error *err);
MUST_CHECK Status bind_in_list(const Context *context, const AstExpr *ast, const Expr **out,
                               Error *err);
