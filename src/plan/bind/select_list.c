#include "plan/bind/select_list.h"

#include "base/suggest.h"
#include "expr/analysis.h"
#include "plan/bind/expression.h"
#include "plan/bind/same_syntax.h"

#include <stdlib.h>

static const char *cast_label(AstType to) {
    static const char *const labels[] = {
        [TYPE_UNKNOWN] = "unknown",     [TYPE_BOOLEAN] = "bool",      [TYPE_SMALLINT] = "int2",
        [TYPE_INTEGER] = "int4",        [TYPE_BIGINT] = "int8",       [TYPE_NUMERIC] = "numeric",
        [TYPE_REAL] = "float4",         [TYPE_DOUBLE] = "float8",     [TYPE_TEXT] = "text",
        [TYPE_BYTES] = "bytea",         [TYPE_DATE] = "date",         [TYPE_TIME] = "time",
        [TYPE_TIMESTAMP] = "timestamp", [TYPE_INTERVAL] = "interval", [TYPE_NESTED] = "nested",
        [TYPE_UUID] = "uuid",
    };
    return to.max_length ? "varchar" : to.type.zoned ? "timestamptz" : labels[to.type.id];
}

static const char *item_name(const Scope *scope, const AstItem *item);

static const char *subquery_name(const AstQuery *query) {
    while (query->kind == AST_QUERY_SET) query = query->set.inputs.items[0];
    if (query->kind == AST_QUERY_VALUES) return "column1";
    return query->select.items.count ? item_name(NULL, &query->select.items.items[0]) : NULL;
}

/* The name that an expression has of its own, which shows through a cast or an ELSE; or NULL. */
static const char *own_name(const Scope *scope, const AstExpr *ast) {
    switch (ast->kind) {
    case AST_COLUMN: {
        /* A column keeps the spelling of its table, however the query spells it. */
        Resolution found;
        Error reported_later;
        bool known =
            scope_find(scope, ast->column.table, ast->column.name, &found, &reported_later) == OK;
        return known && found.field ? found.field->name : ast->column.name;
    }
    case AST_CALL: return ast->call.label;
    case AST_EXISTS: return "exists";
    case AST_SUBQUERY: return subquery_name(ast->subquery.query);
    case AST_CAST:
    case AST_CASE:
    case AST_SIMPLE_CASE: return own_name(scope, ast->args.items[ast->args.count - 1]);
    default: return NULL;
    }
}

static const char *item_name(const Scope *scope, const AstItem *item) {
    const AstExpr *ast = item->expr;
    const char *name = item->alias ? item->alias : own_name(scope, ast);
    if (name) return name;
    if (ast->kind == AST_CAST) return cast_label(ast->cast.to);
    return ast->kind == AST_CASE || ast->kind == AST_SIMPLE_CASE ? "case" : "?column?";
}

static bool is_excluded(const AstNames *excluded, const char *name) {
    for (int i = 0; i < excluded->count; i++)
        if (names_equal(excluded->items[i].text, name)) return true;
    return false;
}

static Status check_excluded(const Fields *fields, const AstName *name, Error *err) {
    Field *field;
    if (fields_find(fields, name->text, &field)) return OK;
    Suggestion suggestion = {.typed = name->text};
    for (int i = 0; i < fields->count; i++) suggestion_offer(&suggestion, fields->items[i]->name);
    error_fill(err, STATE_UNKNOWN_COLUMN, "column \"%s\" in EXCLUDE does not exist", name->text);
    return error_locate(fail_with_suggestion(NULL, suggestion.nearest, err), name->position, err);
}

static Status expand_star(const Scope *scope, const AstSelect *select, const AstExpr *ast,
                          Error *err) {
    Block *block = scope->block, *owner = block;
    const Fields *fields = &scope->fields;
    if (ast->star.table)
        TRY(scope_find_table(scope, ast->star.table, &fields, &owner, err));
    else if (!select->from && !fields->count)
        return FAIL(err, STATE_SYNTAX, "SELECT * with no tables specified is not valid");
    for (int i = 0; i < ast->star.exclude.count; i++)
        TRY(check_excluded(fields, &ast->star.exclude.items[i], err));
    for (int i = 0; i < fields->count; i++) {
        Item item = {.ast = ast, .field = fields->items[i], .owner = owner};
        item.name = item.field->name;
        if (!is_excluded(&ast->star.exclude, item.name))
            TRY(LIST_PUSH(block->environment.binder->arena, block->items, item, err));
    }
    return OK;
}

Status list_items(const Scope *scope, const AstSelect *select, Error *err) {
    Block *block = scope->block;
    for (int i = 0; i < select->items.count; i++) {
        const AstItem *ast = &select->items.items[i];
        if (ast->expr->kind == AST_STAR) {
            TRY(error_locate(expand_star(scope, select, ast->expr, err), ast->expr->position, err));
        } else {
            Item item = {.ast = ast->expr, .name = item_name(scope, ast)};
            TRY(LIST_PUSH(block->environment.binder->arena, block->items, item, err));
        }
    }
    if (block->items.count || !select->items.count) return OK;
    return FAIL_AT(err, select->items.items[0].expr->position, STATE_SYNTAX,
                   "the select list has no columns left");
}

Status bind_item(Context context, Item *item, Error *err) {
    context.item = item->ast;
    if (!item->field) return bind_term(&context, item->ast, &item->term, err);
    Resolution found = {item->field, item->owner};
    return bind_reference(context.block, found, item->ast->position, &item->term, err);
}

static Status find_by_position(Block *block, const AstExpr *ast, Item **out, Error *err) {
    char *end;
    long position = ast->kind == AST_NUMBER ? strtol(ast->literal.text, &end, 10) : 0;
    if (ast->kind != AST_NUMBER || *end)
        return FAIL_AT(err, ast->position, STATE_SYNTAX, "non-integer constant in %s",
                       block->clause.name);
    if (position < 1 || position > block->items.count)
        return FAIL_AT(err, ast->position, STATE_BAD_COLUMN_REFERENCE,
                       "%s position %s is not in select list", block->clause.name,
                       ast->literal.text);
    *out = &block->items.items[position - 1];
    return OK;
}

static bool same_value(const Item *a, const Item *b) {
    if (a->term.expr && b->term.expr) return expr_equal(a->term.expr, b->term.expr);
    return a->field == b->field && same_syntax(a->ast, b->ast);
}

Status find_item(Block *block, const AstExpr *ast, Item **out, Error *err) {
    *out = NULL;
    if (ast->kind == AST_NUMBER || ast->kind == AST_STRING)
        return find_by_position(block, ast, out, err);
    for (int i = 0; !*out && i < block->items.count; i++)
        if (same_syntax(ast, block->items.items[i].ast) && has_subquery(ast))
            *out = &block->items.items[i];
    if (ast->kind != AST_COLUMN || ast->column.table) return OK;
    for (int i = 0; i < block->items.count; i++) {
        Item *item = &block->items.items[i];
        if (!names_equal(item->name, ast->column.name)) continue;
        if (*out && !same_value(*out, item))
            return FAIL_AT(err, ast->position, STATE_AMBIGUOUS_COLUMN, "%s \"%s\" is ambiguous",
                           block->clause.name, ast->column.name);
        if (!*out) *out = item;
    }
    return OK;
}
