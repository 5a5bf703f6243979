/* The Filter board: keeps or removes the rows that meet all or any of its conditions. */
#include "boards/board.h"

#define TESTS "is is_not < <= > >= is_null is_not_null one_of contains wildcard regex"
enum { IS, IS_NOT, LESS, AT_MOST, MORE, AT_LEAST, IS_NULL, NOT_NULL, ONE_OF, CONTAINS, WILDCARD };

/* `*` and `?` as LIKE spells them. */
static const char *like_pattern(Compiler *compiler, const char *wildcards) {
    Parts pattern = parts(compiler, "");
    for (const char *at = wildcards; *at; at++) {
        if (*at == '*' || *at == '?')
            parts_add(&pattern, "%c", *at == '*' ? '%' : '_');
        else
            parts_add(&pattern, "%s%c", strchr("%_\\", *at) ? "\\" : "", *at);
    }
    return pattern.text;
}

static Status test_text(Compiler *compiler, const json_t *condition, int test, const char *column,
                        Parts *out, Error *err) {
    const char *value;
    TRY(field_text(condition, "value", &value, err));
    const char *operand = format_text(compiler, "CAST(%s AS text)", column);
    if (test == CONTAINS)
        parts_add(out, "contains(%s, %s)", operand, quote_text(compiler, value));
    else if (test == WILDCARD)
        parts_add(out, "%s LIKE %s", operand, quote_text(compiler, like_pattern(compiler, value)));
    else
        parts_add(out, "%s ~ %s", operand, quote_text(compiler, value));
    return OK;
}

static Status test_list(Compiler *compiler, const json_t *condition, const char *column, Parts *out,
                        Error *err) {
    json_t *values;
    Parts list = parts(compiler, ", ");
    TRY(field_list(condition, "value", &values, err));
    for (size_t i = 0; i < json_array_size(values); i++) {
        const char *literal;
        TRY(json_literal(compiler, json_array_get(values, i), &literal, err));
        parts_add(&list, "%s", literal);
    }
    parts_add(out, "%s",
              list.count ? format_text(compiler, "%s IN (%s)", column, list.text) : "false");
    return OK;
}

static Status add_condition(const Board *board, const json_t *condition, Parts *out, Error *err) {
    static const char *const operators[] = {"=", "IS DISTINCT FROM", "<", "<=", ">", ">="};
    Compiler *compiler = board->compiler;
    const char *column, *literal;
    int test;
    TRY(fields_allow(compiler, condition, "column test value", err));
    TRY(field_column(compiler, condition, "column", &board->input, &column, err));
    TRY(field_choice(compiler, condition, "test", TESTS, &test, err));
    column = quote_name(compiler, column);
    if (test == IS_NULL || test == NOT_NULL) {
        parts_add(out, "%s IS %sNULL", column, test == IS_NULL ? "" : "NOT ");
        return OK;
    }
    if (!field_get(condition, "value"))
        return FAIL(err, STATE_BAD_ARGUMENT, "the condition on %s has no \"value\"", column);
    if (test == ONE_OF) return test_list(compiler, condition, column, out, err);
    if (test >= CONTAINS) return test_text(compiler, condition, test, column, out, err);
    TRY(json_literal(compiler, field_get(condition, "value"), &literal, err));
    parts_add(out, "%s %s %s", column, operators[test], literal);
    return OK;
}

Status filter_board(Board *board, Error *err) {
    Compiler *compiler = board->compiler;
    json_t *conditions;
    int any, removes;
    TRY(field_list(board->fields, "conditions", &conditions, err));
    TRY(field_choice(compiler, board->fields, "match", "all any", &any, err));
    TRY(field_choice(compiler, board->fields, "action", "keep remove", &removes, err));
    Parts tests = parts(compiler, any ? " OR " : " AND ");
    for (size_t i = 0; i < json_array_size(conditions); i++)
        TRY(add_condition(board, json_array_get(conditions, i), &tests, err));
    if (tests.count == 0) return board_pass(board);
    board_pass_with(board, "WHERE",
                    removes ? format_text(compiler, "(%s) IS NOT TRUE", tests.text) : tests.text);
    return OK;
}
