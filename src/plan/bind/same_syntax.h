/* same_syntax.h: whether two expressions are written alike, positions and the case of names aside.
 *
 * Bound expressions compare by expr_equal, but each subquery is bound to columns of its own. Only
 * its syntax tells that one in GROUP BY or ORDER BY repeats one in the select list. */
#pragma once
#include "sql/ast.h"

/* Either may be NULL. */
bool same_syntax(const AstExpr *a, const AstExpr *b);

bool has_subquery(const AstExpr *ast);
