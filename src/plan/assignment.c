/* What the SET lists of UPDATE and ON CONFLICT have in common. */
#include "plan/planner.h"
#include "sql/parser.h"

static Status find_assigned(const Object *table, const AstAssignment *assignment, int *positions,
                            int count, Error *err) {
    TRY(table_find_column(table, assignment->column.text, &positions[count], err));
    const TableColumn *column = &table->table.columns.items[positions[count]];
    for (int i = 0; i < count; i++)
        if (positions[i] == positions[count])
            return FAIL(err, STATE_SYNTAX, "multiple assignments to same column \"%s\"",
                        column->name);
    if (column->identity != IDENTITY_ALWAYS || assignment->value->kind == AST_DEFAULT) return OK;
    return FAIL(err, STATE_GENERATED_ALWAYS,
                "column \"%s\" can only be updated to DEFAULT: it is GENERATED ALWAYS",
                column->name);
}

Status plan_assigned_columns(Arena *arena, const Object *table, const AstChange *change, int **out,
                             Error *err) {
    TRY(ALLOC(arena, *out, change->assignments.count, err));
    for (int i = 0; i < change->assignments.count; i++) {
        const AstAssignment *assignment = &change->assignments.items[i];
        TRY(error_locate(find_assigned(table, assignment, *out, i, err),
                         assignment->column.position, err));
    }
    return OK;
}

Status plan_assigned_value(Arena *arena, const TableColumn *column, const AstExpr *value,
                           const AstExpr **out, Error *err) {
    AstExpr *parsed;
    *out = value;
    if (value->kind != AST_DEFAULT) return OK;
    TRY(parse_expr_text(arena, column->default_sql ? column->default_sql : "NULL", &parsed, err));
    *out = parsed;
    return OK;
}
