#include "plan/bind/recursion.h"

#include "plan/bind/query.h"
#include "plan/bind/set.h"
#include "plan/bind/with.h"
#include "plan/sharing.h"

/* A step such as `x * 1.5` adds decimals each round, so at some point they must be rounded. */
enum { GROWING_SCALE = 16, MAX_WIDENINGS = 8 };

bool may_be_recursive(const AstQuery *query) {
    return query->kind == AST_QUERY_SET && query->set.kind == AST_UNION && !query->set.by_name;
}

static Status fail_recursion(const Recursion *recursion, const char *how, Error *err) {
    return FAIL(err, STATE_BAD_RECURSION, "recursive reference to query \"%s\" must not appear %s",
                recursion->ast->name.text, how);
}

/* The columns of `like`, read from `columns`. */
static Status read_outputs(Binder *binder, const Outputs *like, const ColumnIds *columns,
                           Outputs *out, Error *err) {
    Outputs outputs = {0};
    for (int i = 0; i < like->count; i++) {
        Output output = like->items[i];
        const Expr *column;
        TRY(plan_column_expr(binder->plan, columns->items[i], &column, err));
        TRY(term_respelled(binder->arena, output.term, column, &output.term, err));
        TRY(LIST_PUSH(binder->arena, outputs, output, err));
    }
    *out = outputs;
    return OK;
}

Status recursion_read(Binder *binder, Recursion *recursion, BoundQuery *out, Error *err) {
    const char *name = recursion->ast->name.text;
    if (recursion->in_start) return fail_recursion(recursion, "within its non-recursive term", err);
    if (!recursion->node)
        return FAIL(err, STATE_BAD_RECURSION,
                    "recursive query \"%s\" does not have the form non-recursive-term UNION [ALL] "
                    "recursive-term",
                    name);
    if (recursion->read_count++) return fail_recursion(recursion, "more than once", err);
    TRY(plan_add_shared_scan(binder->plan, recursion->node, name, &recursion->node->set.columns,
                             &out->node, err));
    return read_outputs(binder, &recursion->outputs, &out->node->shared.columns, &out->outputs,
                        err);
}

/* All inputs of the union but the last. */
static Status bind_start(Environment environment, Recursion *recursion, BoundQuery *out,
                         Error *err) {
    const AstCte *cte = recursion->ast;
    AstQuery start = {.kind = AST_QUERY_SET, .position = cte->query->position};
    start.set = cte->query->set;
    start.set.inputs.count--;
    recursion->in_start = true;
    TRY(bind_query(environment, start.set.inputs.count > 1 ? &start : start.set.inputs.items[0],
                   out, err));
    recursion->in_start = false;
    return rename_outputs(&out->outputs, &cte->columns, "WITH query", cte->name.text, err);
}

/* Binds the step for previous rounds that have the types of Recursion.outputs. */
static Status bind_step(Environment environment, Recursion *recursion, BoundQuery *out,
                        Error *err) {
    Plan *plan = environment.binder->plan;
    const AstSet *set = &recursion->ast->query->set;
    TRY(plan_add_node(plan, PLAN_RECURSION, NULL, NULL, &recursion->node, err));
    for (int i = 0; i < recursion->outputs.count; i++) {
        Output *output = &recursion->outputs.items[i];
        ColumnId id;
        TRY(expr_give_type(plan->arena, &output->term.expr, err));
        TRY(plan_add_column(plan, output->name, output->term.expr->type, &id, err));
        TRY(LIST_PUSH(plan->arena, recursion->node->set.columns, id, err));
    }
    recursion->read_count = 0;
    return bind_query(environment, set->inputs.items[set->inputs.count - 1], out, err);
}

/* The type for a column that the step read as `read` and gave as `given`, when lined up. */
static Type next_type(Type read, Type given, int widenings) {
    if (given.id != TYPE_NUMERIC || type_equal(read, given)) return given;
    if (widenings == 0 || read.id != TYPE_NUMERIC || given.scale <= read.scale)
        return type_numeric(NUMERIC_MAX_DIGITS, MIN(given.scale, MAX(read.scale, GROWING_SCALE)));
    return type_numeric(NUMERIC_MAX_DIGITS, MAX(read.scale, GROWING_SCALE));
}

/* Makes Recursion.outputs as wide as the lined-up terms; `*changed` if they were not. */
static Status widen(Binder *binder, Recursion *recursion, const Outputs *lined_up, int widenings,
                    bool *changed, Error *err) {
    *changed = false;
    for (int i = 0; i < lined_up->count; i++) {
        Term *term = &recursion->outputs.items[i].term;
        Type read = term->expr->type;
        *term = lined_up->items[i].term;
        Type type = next_type(read, term->expr->type, widenings);
        *changed |= !type_equal(type, read);
        TRY(expr_constant(binder->arena, value_null(type), &term->expr, err));
    }
    if (!*changed || widenings < MAX_WIDENINGS) return OK;
    return FAIL(err, STATE_TYPE_MISMATCH, "the column types of recursive query \"%s\" never settle",
                recursion->ast->name.text);
}

static Status make_recursion(Binder *binder, Recursion *recursion, BoundQuery inputs[2],
                             BoundQuery *out, Error *err) {
    PlanNode *node = recursion->node;
    node->set.kind = SET_UNION_ALL;
    node->set.distinct = !recursion->ast->query->set.all;
    TRY(ALLOC(binder->arena, node->set.input_columns, 2, err));
    for (int i = 0; i < 2; i++) {
        for (int c = 0; c < node->set.columns.count; c++) {
            const Output *output = &recursion->outputs.items[c];
            const Expr *expr;
            ColumnId id;
            TRY(expr_cast(binder->arena, inputs[i].outputs.items[c].term.expr,
                          output->term.expr->type, CAST_ASSIGN, &expr, err));
            TRY(query_column(binder, &inputs[i], output->name, expr, &id, err));
            TRY(LIST_PUSH(binder->arena, node->set.input_columns[i], id, err));
        }
        TRY(LIST_PUSH(binder->arena, node->inputs, inputs[i].node, err));
    }
    /* A scan of a recursion reads its previous round, so it cannot be a shared tree's root. */
    out->node = node;
    TRY(plan_stack(binder->plan, PLAN_PROJECT, &out->node, err));
    return read_outputs(binder, &recursion->outputs, &node->set.columns, &out->outputs, err);
}

static Status copy_outputs(Arena *arena, Outputs *outputs, Error *err) {
    outputs->items = arena_copy(arena, outputs->items, (size_t)outputs->count, sizeof(Output));
    outputs->capacity = outputs->count;
    return ARENA_CHECK(arena, outputs->items, err);
}

Status bind_recursion(Environment environment, Recursion *recursion, BoundQuery *out, Error *err) {
    Binder *binder = environment.binder;
    const AstQuery *ast = recursion->ast->query;
    AstSet set = ast->set;
    set.inputs.items += set.inputs.count - 2;
    BoundQuery start, inputs[2];
    BoundQueries both = {inputs, 2, 2};
    TRY(bind_with(&environment, ast, err));
    TRY(bind_start(environment, recursion, &start, err));
    recursion->outputs = start.outputs;
    TRY(copy_outputs(binder->arena, &recursion->outputs, err));

    bool changed = true;
    for (int widenings = 0; changed; widenings++) {
        inputs[0] = start;
        TRY(copy_outputs(binder->arena, &inputs[0].outputs, err));
        TRY(bind_step(environment, recursion, &inputs[1], err));
        if (!recursion->read_count) {
            TRY(combine_queries(binder, &set, &both, out, err));
            return bind_query_tail(environment, ast, out, err);
        }
        TRY(line_up_queries(binder, &set, &both, err));
        TRY(widen(binder, recursion, &inputs[0].outputs, widenings, &changed, err));
    }
    if (ast->order.count || ast->limit || ast->offset)
        return FAIL_AT(err, ast->position, STATE_NOT_SUPPORTED,
                       "ORDER BY, OFFSET and LIMIT in a recursive query are not implemented");
    return make_recursion(binder, recursion, inputs, out, err);
}
