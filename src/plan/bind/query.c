#include "plan/bind/query.h"

#include "plan/bind/change.h"
#include "plan/bind/condition.h"
#include "plan/bind/from.h"
#include "plan/bind/group_by.h"
#include "plan/bind/locking.h"
#include "plan/bind/ordering.h"
#include "plan/bind/select_list.h"
#include "plan/bind/set.h"
#include "plan/bind/values.h"
#include "plan/bind/window.h"
#include "plan/bind/with.h"
#include "plan/sharing.h"

/* Views that each read the one before twice make a number of queries that doubles. */
enum { MAX_QUERIES = 100000 };

/* The clauses of a SELECT, bound but not yet put together. */
typedef struct {
    Condition where, having, qualify;
    Stage outputs;
    Ordering ordering;
} Clauses;

Status bind_outputs(Context context, Outputs *out, Error *err) {
    Block *block = context.block;
    for (int i = 0; i < block->items.count; i++) {
        Item *item = &block->items.items[i];
        if (!item->term.expr) TRY(bind_item(context, item, err));
        bool is_named = strcmp(item->name, "?column?") != 0;
        TRY(stage_term(block, context.stage, is_named ? item->name : NULL, &item->term, err));
        TRY(LIST_PUSH(context.binder->arena, *out, ((Output){item->name, item->term}), err));
    }
    return OK;
}

static Status bind_clauses(const Scope *scope, const AstQuery *query, const AstSelect *select,
                           Clauses *clauses, Outputs *outputs, Error *err) {
    Block *block = scope->block;
    Context context = {.binder = block->environment.binder, .block = block, .scope = scope};
    TRY(windows_start(block, select, err));
    TRY(list_items(scope, select, err));
    block->clause = (Clause){.name = "WHERE", .has_row_numbers = true};
    TRY(bind_condition(context, select->where, &clauses->where, err));
    TRY(bind_group_by(context, select, err));

    block->clause = (Clause){"SELECT", true, true, true};
    clauses->outputs = context.binder->open_input;
    context.stage = &clauses->outputs;
    TRY(bind_outputs(context, outputs, err));
    TRY(bind_ordering(context, query, select, &clauses->ordering, err));
    context.sees_aliases = true;
    block->clause.name = "QUALIFY";
    TRY(bind_condition(context, select->qualify, &clauses->qualify, err));
    block->clause = (Clause){.name = "HAVING", .after_grouping = true, .has_row_numbers = true};
    return bind_condition(context, select->having, &clauses->having, err);
}

static Status bind_select_over(const FromItem *from, const AstQuery *query, const AstSelect *select,
                               BoundQuery *out, Error *err) {
    Block *block = from->scope.block;
    Binder *binder = block->environment.binder;
    Clauses clauses;
    *out = (BoundQuery){.node = from->node};
    block->from = &out->node;
    TRY(bind_clauses(&from->scope, query, select, &clauses, &out->outputs, err));
    block->from = NULL;

    /* Rows are locked just before they are counted, so that a limit counts only locked rows. */
    bool counts_early = clauses.where.with_row_number.count > 0;
    TRY(condition_apply(binder, &clauses.where, &out->node, err));
    if (counts_early) TRY(locking_apply(from, query, &out->node, err));
    TRY(where_apply_row_numbers(block, &clauses.where, &out->node, err));
    TRY(group_by_finish(block, select, &out->node, err));
    TRY(condition_apply(binder, &clauses.having, &out->node, err));
    TRY(windows_finish(block, &out->node, err));
    TRY(condition_apply(binder, &clauses.qualify, &out->node, err));
    stage_attach(binder, clauses.outputs, &out->node);
    TRY(ordering_apply(block, select, &clauses.ordering, out, err));
    if (!counts_early) TRY(locking_apply(from, query, &out->node, err));
    return limit_apply(block, query, out, err);
}

static Status bind_select(Environment environment, const AstQuery *ast, BoundQuery *out,
                          Error *err) {
    FromItem from = {.scope.parent = environment.outer};
    Binder *binder = environment.binder;
    TRY(block_create(environment, &from.scope.block, err));
    from.scope.block->number = ++binder->select_count;
    from.scope.block->earlier_tables = binder->plan->tables.count;
    HintComment hints = {ast->select.hints, binder->select_count};
    if (hints.text) TRY(LIST_PUSH(binder->arena, binder->plan->hint_comments, hints, err));
    if (ast->select.from)
        TRY(bind_from(from.scope.block, ast->select.from, environment.outer, &from, err));
    else
        TRY(plan_add_one_row(environment.binder->plan, &from.node, err));
    return bind_select_over(&from, ast, &ast->select, out, err);
}

Status bind_query_tail(Environment environment, const AstQuery *ast, BoundQuery *bound,
                       Error *err) {
    if (!ast->order.count && !ast->limit && !ast->offset) return OK;
    AstExpr star = {.kind = AST_STAR, .position = ast->position};
    AstSelect select = {.items = {&(AstItem){.expr = &star}, 1, 1}};
    FromItem from = {.node = bound->node, .scope.parent = environment.outer};
    TRY(block_create(environment, &from.scope.block, err));
    TRY(scope_add_outputs(environment.binder->arena, &from.scope, &bound->outputs, err));
    return bind_select_over(&from, ast, &select, bound, err);
}

static Status bind_body(Environment environment, const AstQuery *ast, BoundQuery *out, Error *err) {
    TRY(bind_with(&environment, ast, err));
    if (ast->kind == AST_QUERY_SELECT) return bind_select(environment, ast, out, err);
    if (ast->kind == AST_QUERY_CHANGE) return bind_change(environment, ast, out, err);
    if (ast->kind == AST_QUERY_VALUES)
        TRY(bind_values(environment, ast, out, err));
    else
        TRY(bind_set(environment, ast, out, err));
    return bind_query_tail(environment, ast, out, err);
}

Status bind_query(Environment environment, const AstQuery *ast, BoundQuery *out, Error *err) {
    Binder *binder = environment.binder;
    if (++binder->query_count > MAX_QUERIES)
        return FAIL(err, STATE_TOO_COMPLEX,
                    "the query is too complex: with its views it has over %d parts", MAX_QUERIES);
    TRY(query_check_running(binder->query, err));
    TRY(binder_descend(binder, err));
    TRY(error_locate(bind_body(environment, ast, out, err), ast->position, err));
    binder->depth--;
    return error_locate(plan_check_depth(out->node, err), ast->position, err);
}

Status rename_outputs(Outputs *outputs, const AstNames *names, const char *owner, const char *name,
                      Error *err) {
    if (names->count > outputs->count)
        return FAIL_AT(err, names->items[outputs->count].position, STATE_BAD_COLUMN_REFERENCE,
                       "%s \"%s\" has %d columns available but %d columns specified", owner, name,
                       outputs->count, names->count);
    for (int i = 0; i < names->count; i++) outputs->items[i].name = names->items[i].text;
    return OK;
}

Status check_target_width(const Binder *binder, int column_count, int position, Error *err) {
    const Schema *target = binder->request->target;
    int named = binder->request->target_named;
    if (!target) return OK;
    if (column_count < named)
        return FAIL_AT(err, position, STATE_SYNTAX,
                       "INSERT has more target columns than expressions");
    if (column_count <= (named ? named : target->count)) return OK;
    return FAIL_AT(err, position, STATE_SYNTAX, "INSERT has more expressions than target columns");
}
