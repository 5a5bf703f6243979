#include "plan/bind/change.h"

#include "expr/make.h"
#include "plan/bind/condition.h"
#include "plan/bind/expression.h"
#include "plan/bind/locking.h"
#include "plan/bind/query.h"
#include "plan/bind/select_list.h"

/* DEFAULT VALUES is VALUES (DEFAULT). */
static Status bind_inserted_rows(Environment environment, const AstQuery *ast, BoundQuery *out,
                                 Error *err) {
    AstExpr cell = {.kind = AST_DEFAULT}, *cells = &cell;
    AstExprs row = {&cells, 1, 1};
    AstQuery defaults = {.kind = AST_QUERY_VALUES, .position = ast->position, .rows = {&row, 1, 1}};
    return bind_query(environment, ast->change.rows ? ast->change.rows : &defaults, out, err);
}

/* The target comes first, and its schema keeps a WITH query from standing in for it. */
static Status bind_tables(Block *block, const AstChange *change, FromItem *out, Error *err) {
    AstFrom target = {.kind = AST_FROM_TABLE,
                      .position = change->table.position,
                      .alias = change->alias,
                      .schema = "public",
                      .name = change->table.text};
    AstFrom join = {.kind = AST_FROM_JOIN,
                    .position = target.position,
                    .join = {.kind = AST_JOIN_CROSS, .left = &target, .right = change->from}};
    return bind_from(block, change->from ? &join : &target, block->environment.outer, out, err);
}

/* What RETURNING shows of a value that is stored with FREE_SCALE decimals. */
static Status narrow_scale(Arena *arena, const Expr *given, int least_scale, const Expr **stored,
                           Error *err) {
    TRY(expr_adopt_type(arena, &given, (*stored)->type, err));
    int scale = expr_is_null_constant(given) ? 0
                : type_is_exact(given->type) ? given->type.scale
                                             : FREE_SCALE;
    scale = MIN(MAX(scale, least_scale), FREE_SCALE);
    Type type = type_numeric(NUMERIC_MAX_DIGITS - FREE_SCALE + scale, scale);
    return expr_cast(arena, *stored, type, CAST_EXPLICIT, stored, err);
}

/* Adds the value to the outputs, and gives it as RETURNING sees it. */
static Status bind_assignment(const Context *context, const TableScanNote *target,
                              const AstAssignment *assignment, int position, BoundQuery *out,
                              Term *returned, Error *err) {
    Arena *arena = context->binder->arena;
    const TableColumn *column = &target->table->table.columns.items[position];
    const AstExpr *ast;
    Term given;
    Output output = {.name = column->name};
    TRY(plan_assigned_value(arena, column, assignment->value, &ast, err));
    TRY(bind_term(context, ast, &given, err));
    TRY(term_assign(arena, given, &(Column){.name = column->name, .type = column->type},
                    &output.term.expr, err));
    TRY(stage_term(context->block, context->stage, column->name, &output.term, err));
    *returned = output.term;
    if (column->free_scale)
        TRY(narrow_scale(arena, given.expr, target->scan->scan.source->columns[position].type.scale,
                         &returned->expr, err));
    return LIST_PUSH(arena, out->outputs, output, err);
}

/* Afterwards the target's fields stand for the new values. */
static Status bind_assignments(const Context *context, const TableScanNote *target,
                               const AstChange *change, BoundQuery *out, Error *err) {
    Arena *arena = context->binder->arena;
    int *positions;
    Term *terms;
    TRY(plan_assigned_columns(arena, target->table, change, &positions, err));
    TRY(ALLOC(arena, terms, change->assignments.count, err));
    context->block->clause = (Clause){.name = "UPDATE"};
    for (int i = 0; i < change->assignments.count; i++) {
        const AstAssignment *assignment = &change->assignments.items[i];
        TRY(error_locate(
            bind_assignment(context, target, assignment, positions[i], out, &terms[i], err),
            assignment->value->position, err));
    }
    for (int i = 0; i < change->assignments.count; i++)
        context->scope->tables.items[0].fields.items[positions[i]]->term = &terms[i];
    return OK;
}

static Status bind_returning(Context context, const AstChange *change, BoundQuery *out,
                             Error *err) {
    context.block->clause = (Clause){.name = "RETURNING"};
    TRY(list_items(context.scope, &(AstSelect){.items = change->returning}, err));
    return bind_outputs(context, &out->outputs, err);
}

Status bind_change(Environment environment, const AstQuery *ast, BoundQuery *out, Error *err) {
    const AstChange *change = &ast->change;
    if (change->kind == AST_INSERT) return bind_inserted_rows(environment, ast, out, err);
    Binder *binder = environment.binder;
    Block *block;
    FromItem from;
    int first_scan = binder->table_scans.count;
    TRY(block_create(environment, &block, err));
    TRY(bind_tables(block, change, &from, err));
    TableScanNote target = binder->table_scans.items[first_scan];

    Stage values = binder->open_input;
    Context context = {.binder = binder, .block = block, .scope = &from.scope};
    Condition where;
    block->clause = (Clause){.name = "WHERE", .has_row_numbers = true};
    TRY(bind_condition(context, change->where, &where, err));
    context.stage = &values;
    *out = (BoundQuery){.node = from.node};
    TRY(LIST_PUSH(binder->arena, out->outputs, (Output){.name = "rowid"}, err));
    TRY(bind_assignments(&context, &target, change, out, err));
    TRY(bind_returning(context, change, out, err));

    ColumnId row_id;
    const Expr **ids = &out->outputs.items[0].term.expr;
    TRY(condition_apply(binder, &where, &out->node, err));
    TRY(locking_apply_to_change(binder, target.scan, &out->node, &row_id, err));
    TRY(where_apply_row_numbers(block, &where, &out->node, err));
    stage_attach(binder, values, &out->node);
    if (row_id != NO_COLUMN) return plan_column_expr(binder->plan, row_id, ids, err);
    return expr_constant(binder->arena, value_null(type_of(TYPE_BIGINT)), ids, err);
}
