#include "plan/planner.h"

#include "plan/bind/expression.h"
#include "plan/bind/query.h"
#include "plan/bind/scope.h"
#include "plan/bind/sources.h"
#include "plan/decorrelate/decorrelate.h"
#include "plan/key_check.h"
#include "plan/origins.h"
#include "plan/sharing.h"

static Status add_result_column(Binder *binder, BoundQuery *bound, int index, Error *err) {
    const PlanRequest *request = binder->request;
    const Output *output = &bound->outputs.items[index];
    const Expr *expr = output->term.expr;
    if (request->target)
        TRY(term_assign(binder->arena, output->term, &request->target->items[index], &expr, err));
    else if (request->text_output && output->term.copied)
        expr = output->term.written;
    Column column = {.name = output->name};
    TRY(query_column(binder, bound, output->name, expr, &column.id, err));
    column.type = binder->plan->columns.items[column.id].type;
    return LIST_PUSH(binder->arena, binder->plan->result, column, err);
}

/* Adds an output for each column of an INSERT's target that the query leaves out. */
static Status add_defaults(Environment top, BoundQuery *bound, Error *err) {
    static const AstExpr null = {.kind = AST_NULL, .position = NO_POSITION};
    const PlanRequest *request = top.binder->request;
    Scope scope = {0};
    TRY(block_create(top, &scope.block, err));
    scope.block->clause.name = "DEFAULT";
    Context context = {
        .binder = top.binder, .block = scope.block, .scope = &scope, .stage = &bound->node};
    for (int i = bound->outputs.count; i < request->target->count; i++) {
        const AstExpr *ast = request->target_defaults ? request->target_defaults[i] : NULL;
        Output output = {.name = request->target->items[i].name};
        TRY(bind_term(&context, ast ? ast : &null, &output.term, err));
        TRY(LIST_PUSH(top.binder->arena, bound->outputs, output, err));
    }
    return OK;
}

static bool gives_only_defaults(const AstQuery *rows, int column) {
    for (int i = 0; rows && rows->kind == AST_QUERY_VALUES && i < rows->rows.count; i++)
        if (rows->rows.items[i].items[column]->kind != AST_DEFAULT) return false;
    return !rows || rows->kind == AST_QUERY_VALUES;
}

static Status check_generated(const PlanRequest *request, const AstQuery *insert, int column_count,
                              Error *err) {
    for (int i = 0; request->target_generated && i < column_count; i++) {
        if (!request->target_generated[i] || gives_only_defaults(insert->change.rows, i)) continue;
        error_fill(err, STATE_GENERATED_ALWAYS,
                   "cannot insert a non-DEFAULT value into column \"%s\": it is GENERATED ALWAYS",
                   request->target->items[i].name);
        return FAIL_HINT(err, "Use OVERRIDING SYSTEM VALUE to override.");
    }
    return OK;
}

static Status bind_plan(Binder *binder, const AstQuery *ast, Error *err) {
    BoundQuery bound;
    Environment top = {.binder = binder, .is_top = true};
    TRY(bind_query(top, ast, &bound, err));
    TRY(check_target_width(binder, bound.outputs.count, ast->position, err));
    TRY(check_generated(binder->request, ast, bound.outputs.count, err));
    if (binder->request->target) TRY(add_defaults(top, &bound, err));
    for (int i = 0; i < bound.outputs.count; i++) TRY(add_result_column(binder, &bound, i, err));
    binder->plan->root = bound.node;
    TRY(plan_decorrelate(binder->query, binder->plan, err));
    return plan_settle_sharing(binder->plan, err);
}

Status plan_query(Query *query, Arena *arena, const PlanRequest *request, const AstQuery *ast,
                  Plan **out, Error *err) {
    Sources sources = {.query = query, .arena = arena, .catalog = request->catalog};
    Binder binder;
    /* Each further round follows the settling of at least one more column. */
    for (bool stale = true; stale;) {
        TRY(binder_start(&binder, query, arena, request, &sources, err));
        if (bind_plan(&binder, ast, err) == OK)
            TRY(sources_settle_typed(&sources, binder.plan, &stale, err));
        else
            TRY(sources_settle_after_failure(&sources, err));
    }
    *out = binder.plan;
    TRY(plan_check_keys(binder.plan, err));
    plan_trace_origins(binder.plan);
    return plan_optimize(query, binder.plan, &request->optimizer, err);
}

Status plan_constant(Query *query, Arena *arena, const PlanRequest *request, const AstExpr *ast,
                     Type type, Value *out, Error *err) {
    Binder binder;
    TRY(binder_start(&binder, query, arena, request, NULL, err));
    return bind_constant((Environment){.binder = &binder}, ast, "this expression", type, out, err);
}
