#include "sql/parser.h"
#include "sql/grammar.h"

#include <limits.h>

/* Positions are ints. */
static bool fits_positions(size_t length) { return length < INT_MAX; }

/* Readies `p` for the first statement at or after `*offset` that is not empty, if there is one. The
 * tokens go to `scratch`. */
static Status start(Parser *p, Arena *scratch, size_t length, size_t *offset) {
    if (!fits_positions(length)) return FAIL(p->err, STATE_LIMIT, "SQL text is limited to 2 GiB");
    do {
        arena_reset(scratch);
        TRY(lex_statement(scratch, p->text, length, *offset, &p->tokens, &p->token_count, p->err));
        *offset = (size_t)token_end(&p->tokens[p->token_count - 1]);
    } while (p->token_count == 1 && *offset < length);
    parse_mark_queries(p);
    return NEW(p, p->statement);
}

typedef Status Rule(Parser *p, void *out);

static Status run_rule(Parser *p, Arena *scratch, size_t length, size_t *offset, Rule *rule,
                       void *out) {
    TRY(start(p, scratch, length, offset));
    TRY(rule(p, out));
    return peek(p, 0)->kind == TOKEN_END ? OK : FAIL_EXPECTED(p, NULL);
}

/* Applies `rule` to the whole of one statement's tokens. */
static Status parse(Arena *arena, const char *text, size_t length, size_t *offset, Rule *rule,
                    void *out, Error *err) {
    Parser parser = {.arena = arena, .err = err, .text = text};
    Arena *scratch;
    TRY(arena_create_child(arena, &scratch, err));
    Status status = run_rule(&parser, scratch, length, offset, rule, out);
    arena_destroy(scratch);
    return status;
}

static Status statement_rule(Parser *p, void *out) {
    bool is_empty = p->token_count == 1;
    *(AstStatement **)out = is_empty ? NULL : p->statement;
    return is_empty ? OK : parse_any_statement(p);
}

static Status query_rule(Parser *p, void *out) { return parse_query(p, out); }
static Status type_rule(Parser *p, void *out) { return parse_type(p, out); }
static Status expr_rule(Parser *p, void *out) { return parse_expr(p, out); }

Status parse_statement(Arena *arena, const char *text, size_t length, size_t *offset,
                       AstStatement **out, Error *err) {
    return parse(arena, text, length, offset, statement_rule, out, err);
}

Status parse_query_text(Arena *arena, const char *text, AstQuery **out, Error *err) {
    return parse(arena, text, strlen(text), &(size_t){0}, query_rule, out, err);
}

Status parse_expr_text(Arena *arena, const char *text, AstExpr **out, Error *err) {
    return parse(arena, text, strlen(text), &(size_t){0}, expr_rule, out, err);
}

Status parse_type_text(Arena *arena, const char *text, AstType *out, Error *err) {
    return parse(arena, text, strlen(text), &(size_t){0}, type_rule, out, err);
}

typedef struct {
    const AstExpr *call;
    AstExpr **out;
} Template;

static Status template_rule(Parser *p, void *template) {
    p->expanded = ((Template *)template)->call;
    return parse_expr(p, ((Template *)template)->out);
}

Status parse_expr_template(Arena *arena, const char *text, const AstExpr *call, AstExpr **out,
                           Error *err) {
    return parse(arena, text, strlen(text), &(size_t){0}, template_rule, &(Template){call, out},
                 err);
}

bool sql_is_complete(const char *text, size_t length) {
    if (!fits_positions(length)) return true; /* so that it is run, and refused */
    bool complete = true;
    for (Token token = lex_token(text, length, 0); token.length > 0;
         token = lex_token(text, length, (size_t)token_end(&token)))
        complete = token.kind == TOKEN_END;
    return complete;
}
