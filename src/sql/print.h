/* print.h: a syntax tree as SQL that parses back to a query with the same rows.
 *
 * Names and strings are quoted wherever they need it. No query may be an AST_QUERY_CHANGE.
 * Each function appends to the printer's buffer, and leaves a zero byte after the text. */
#pragma once
#include "base/buffer.h"
#include "sql/ast.h"

typedef struct {
    Buffer *out;
    const char *const *parameters; /* AstStatement.parameters of the tree's statement */
    bool omits_hints;
    Error *err;
} SqlPrinter;

MUST_CHECK Status sql_print_name(SqlPrinter *printer, const char *name);
MUST_CHECK Status sql_print_string(SqlPrinter *printer, const char *text);
MUST_CHECK Status sql_print_expr(SqlPrinter *printer, const AstExpr *expr);
/* The same, in parentheses if it could not stand beside an AND, or beside an `=`, without. */
MUST_CHECK Status sql_print_conjunct(SqlPrinter *printer, const AstExpr *expr);
MUST_CHECK Status sql_print_operand(SqlPrinter *printer, const AstExpr *expr);
MUST_CHECK Status sql_print_from(SqlPrinter *printer, const AstFrom *from);
/* The query's WITH clause, as far as its first `count` queries, and a space. */
MUST_CHECK Status sql_print_with(SqlPrinter *printer, const AstQuery *query, int count);
MUST_CHECK Status sql_print_query(SqlPrinter *printer, const AstQuery *query);
