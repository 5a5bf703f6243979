/* parser.h: SQL text to syntax trees, one statement at a time.
 *
 * The text need not end in a zero byte. Each call reads only as far as its statement goes, so a
 * script takes time in proportion to its length. The functions keep no state between calls. */
#pragma once
#include "sql/ast.h"

/* Parses the first statement of `text` at or after `*offset`, and moves `*offset` past it and its
 * semicolon. `*out` is NULL if only blanks, comments and semicolons were left. Positions, in the
 * tree and in errors, count from the start of `text`. */
MUST_CHECK Status parse_statement(Arena *arena, const char *text, size_t length, size_t *offset,
                                  AstStatement **out, Error *err);

/* Parses the whole of a zero-terminated text: AstCreate.query_sql, or AstColumn.default_sql. */
MUST_CHECK Status parse_query_text(Arena *arena, const char *text, AstQuery **out, Error *err);
MUST_CHECK Status parse_expr_text(Arena *arena, const char *text, AstExpr **out, Error *err);
MUST_CHECK Status parse_type_text(Arena *arena, const char *text, AstType *out, Error *err);

/* Parses an expression in which $1 and so on stand for the arguments of `call`, which it shares.
 * Its own parts have the call's position. */
MUST_CHECK Status parse_expr_template(Arena *arena, const char *text, const AstExpr *call,
                                      AstExpr **out, Error *err);

/* Whether a shell may run `text` rather than ask for another line: it leaves no string or comment
 * open, and its last token, if it has any, is a semicolon. */
bool sql_is_complete(const char *text, size_t length);

/* The keywords in alphabetical order and upper case; NULL once `index` is past the last. */
const char *sql_keyword(size_t index);
