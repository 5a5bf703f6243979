/* An expression as SQL, with only the parentheses that its meaning needs. */
#include <ctype.h>

#include "column/spelling.h"
#include "expr/analysis.h"
#include "expr/function.h"

typedef enum {
    BINDS_LOOSEST,
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARE,
    BINDS_OPERATOR,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_TIGHTEST,
} Precedence;

typedef struct {
    Buffer *out;
    const char *const *names;
    Error *err;
} Printer;

static Status print(Printer *printer, const Expr *expr, Precedence least);

static Status put(Printer *printer, const char *text) {
    return buffer_printf(printer->out, printer->err, "%s", text);
}

static bool is_like(const Expr *expr) {
    return expr->kind == EXPR_CALL && strcmp(expr->function->name, "like") == 0;
}

/* Whether its NOT is written inside it, as in `a NOT IN (...)`. */
static bool absorbs_not(const Expr *expr) {
    return expr->kind == EXPR_IS_NULL || expr->kind == EXPR_IN_LIST || is_like(expr);
}

static Precedence precedence_of(const Expr *expr) {
    if (expr->kind == EXPR_COMPARE || absorbs_not(expr)) return BINDS_COMPARE;
    if (expr->kind == EXPR_OR) return BINDS_OR;
    if (expr->kind == EXPR_AND) return BINDS_AND;
    if (expr->kind == EXPR_NOT) return absorbs_not(expr->args[0]) ? BINDS_COMPARE : BINDS_NOT;
    if (expr->kind != EXPR_CALL) return BINDS_TIGHTEST;
    const char *name = expr->function->name;
    if (isalpha((unsigned char)name[0])) return BINDS_TIGHTEST;
    if (expr->arg_count == 1) return BINDS_SIGN;
    return strchr("+-", name[0])    ? BINDS_SUM
           : strchr("*/%", name[0]) ? BINDS_PRODUCT
                                    : BINDS_OPERATOR;
}

static Status print_constant(Printer *printer, const Value *value) {
    if (value->is_null) return put(printer, "NULL");
    Type type = value->type;
    if (type.id == TYPE_TEXT || type.id == TYPE_UNKNOWN) {
        TRY(put(printer, "'"));
        const char *data = text_data(&value->as.text);
        for (uint32_t i = 0; i < value->as.text.length; i++)
            TRY(data[i] == '\'' ? put(printer, "''")
                                : buffer_append(printer->out, &data[i], 1, printer->err));
        return put(printer, "'");
    }
    bool is_bare = type.id == TYPE_BOOLEAN || type_is_number(type);
    if (!is_bare) TRY(buffer_printf(printer->out, printer->err, "%s '", type_name(type).text));
    TRY(spelling_append(printer->out, value, printer->err));
    return put(printer, is_bare ? "" : "'");
}

static Status print_joined(Printer *printer, const Expr *expr, int first, const char *separator,
                           Precedence least) {
    for (int i = first; i < expr->arg_count; i++) {
        if (i > first) TRY(put(printer, separator));
        TRY(print(printer, expr->args[i], least));
    }
    return OK;
}

static Status print_list(Printer *printer, const char *name, const Expr *expr, int first) {
    TRY(buffer_printf(printer->out, printer->err, "%s(", name));
    TRY(print_joined(printer, expr, first, ", ", BINDS_LOOSEST));
    return put(printer, ")");
}

static Status print_infix(Printer *printer, const Expr *expr, const char *symbol) {
    Precedence own = precedence_of(expr);
    TRY(print(printer, expr->args[0], own == BINDS_COMPARE ? own + 1 : own));
    TRY(buffer_printf(printer->out, printer->err, " %s ", symbol));
    return print(printer, expr->args[1], own + 1);
}

static Status print_test(Printer *printer, const Expr *expr, bool negated) {
    if (is_like(expr)) return print_infix(printer, expr, negated ? "NOT LIKE" : "LIKE");
    TRY(print(printer, expr->args[0], BINDS_OPERATOR));
    if (expr->kind == EXPR_IS_NULL) return put(printer, negated ? " IS NOT NULL" : " IS NULL");
    return print_list(printer, negated ? " NOT IN " : " IN ", expr, 1);
}

static Status print_case(Printer *printer, const Expr *expr) {
    TRY(put(printer, "CASE"));
    for (int i = 0; i < expr->arg_count; i++) {
        TRY(put(printer, i == expr->arg_count - 1 ? " ELSE " : i % 2 ? " THEN " : " WHEN "));
        TRY(print(printer, expr->args[i], BINDS_LOOSEST));
    }
    return put(printer, " END");
}

static Status print_bare(Printer *printer, const Expr *expr) {
    if (absorbs_not(expr)) return print_test(printer, expr, false);
    switch (expr->kind) {
    case EXPR_CONSTANT: return print_constant(printer, &expr->constant);
    case EXPR_COLUMN: return put(printer, printer->names[expr->column]);
    case EXPR_CAST:
        TRY(put(printer, expr->cast == CAST_TRY ? "TRY_CAST(" : "CAST("));
        TRY(print(printer, expr->args[0], BINDS_LOOSEST));
        return buffer_printf(printer->out, printer->err, " AS %s)", type_name(expr->type).text);
    case EXPR_COMPARE: return print_infix(printer, expr, compare_symbol(expr->compare));
    case EXPR_AND: return print_joined(printer, expr, 0, " AND ", BINDS_NOT);
    case EXPR_OR: return print_joined(printer, expr, 0, " OR ", BINDS_NOT);
    case EXPR_NOT:
        if (absorbs_not(expr->args[0])) return print_test(printer, expr->args[0], true);
        TRY(put(printer, "NOT "));
        return print(printer, expr->args[0], BINDS_OPERATOR);
    case EXPR_CASE: return print_case(printer, expr);
    case EXPR_COALESCE: return print_list(printer, "coalesce", expr, 0);
    default: break;
    }
    const char *name = expr->function->name;
    if (precedence_of(expr) == BINDS_TIGHTEST) return print_list(printer, name, expr, 0);
    if (expr->arg_count == 2) return print_infix(printer, expr, name);
    TRY(put(printer, name));
    return print(printer, expr->args[0], BINDS_TIGHTEST);
}

static Status print(Printer *printer, const Expr *expr, Precedence least) {
    if (precedence_of(expr) >= least) return print_bare(printer, expr);
    TRY(put(printer, "("));
    TRY(print_bare(printer, expr));
    return put(printer, ")");
}

Status expr_print(Buffer *out, const Expr *expr, const char *const *names, Error *err) {
    return print(&(Printer){out, names, err}, expr, BINDS_LOOSEST);
}
