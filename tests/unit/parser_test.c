#include "base/buffer.h"
#include "sql/parser.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

typedef struct {
    Memory *memory;
    Arena *arena;
    Error err;
} Fixture;

static int set_up(void **state) {
    Fixture *f = *state = test_calloc(1, sizeof *f);
    return memory_create(0, &f->memory, &f->err) != OK ||
           arena_create(f->memory, &f->arena, &f->err) != OK;
}

static int tear_down(void **state) {
    Fixture *f = *state;
    arena_destroy(f->arena);
    memory_destroy(f->memory);
    test_free(f);
    return 0;
}

static Status try_parse(Fixture *f, const char *sql, AstStatement **out) {
    return parse_statement(f->arena, sql, strlen(sql), &(size_t){0}, out, &f->err);
}

static AstStatement *parse(Fixture *f, const char *sql) {
    AstStatement *statement = NULL;
    if (try_parse(f, sql, &statement) != OK) fail_msg("%.200s: %s", sql, f->err.message);
    return statement;
}

static const char *head(Fixture *f, const AstExpr *expr) {
    static const char *const COMPARISONS[] = {"=", "<>", "<", "<=", ">", ">=", "same", "distinct"};
    switch (expr->kind) {
    case AST_NULL: return "null";
    case AST_BOOLEAN: return expr->boolean ? "true" : "false";
    case AST_NUMBER: return expr->literal.text;
    case AST_STRING: return arena_printf(f->arena, "'%s'", expr->literal.text);
    case AST_COLUMN: return expr->column.name;
    case AST_CALL: return expr->call.name;
    case AST_CAST: return arena_printf(f->arena, "%s", type_name(expr->cast.to.type).text);
    case AST_COMPARE: return COMPARISONS[expr->compare];
    case AST_AND: return "and";
    case AST_OR: return "or";
    case AST_NOT: return "not";
    case AST_IS_NULL: return "isnull";
    case AST_BETWEEN: return "between";
    case AST_IN_LIST: return "in";
    case AST_CASE: return "case";
    case AST_ROW: return "row";
    case AST_SUBQUERY: return "query";
    case AST_ANY: return "any";
    default: return "?";
    }
}

/* The tree in prefix form. */
static const char *show(Fixture *f, const AstExpr *expr) {
    const char *text = head(f, expr);
    for (int i = 0; i < expr->args.count; i++)
        text = arena_printf(f->arena, "%s %s", text, show(f, expr->args.items[i]));
    return expr->args.count ? arena_printf(f->arena, "(%s)", text) : text;
}

static void expressions_follow_postgresql(void **state) {
    static const char *const CASES[][2] = {
        {"a OR b AND NOT c = d OR e", "(or a (and b (not (= c d))) e)"},
        {"a + b * c ^ d - e || f", "(|| (- (+ a (* b (^ c d))) e) f)"},
        {"-2 ^ 2", "(^ -2 2)"},
        {"-1::text", "(- (text 1))"},
        {"- -1_000.5e-3", "1000.5e-3"},
        {"a%-1", "(% a -1)"},
        {"a = b IS NULL", "(isnull (= a b))"},
        {"a NOT BETWEEN b AND c + 1 AND d", "(and (not (between a b (+ c 1))) d)"},
        {"a NOT LIKE b || c ESCAPE '!'", "(not (like a (|| b c) '!'))"},
        {"a IS NOT TRUE", "(distinct a true)"},
        {"(a, b) IS NOT NULL", "(and (not (isnull a)) (not (isnull b)))"},
        {"a <> ALL (ARRAY[1, 2])", "(not (in a 1 2))"},
        {"a IN ((SELECT 1), 2)", "(in a query 2)"},
        {"a IN ((SELECT 1) UNION (SELECT 2))", "(any a)"},
        {"(((SELECT 1)) + 1)", "(+ query 1)"},
        {"CASE WHEN a THEN b END", "(case a b null)"},
        {"date + DATE '2020-01-01'", "(+ date (date '2020-01-01'))"},
        {"INTERVAL '90' DAY (3)", "(interval '90 day')"},
        {"INTERVAL '1.5' HOUR", "(interval '1 hour')"},
        {"INTERVAL (n) MONTH", "(* n (interval '1 month'))"},
        {"EXTRACT(Year FROM year)", "(date_part 'year' year)"},
        {"SUBSTRING(a FOR 2)", "(substr a 1 2)"},
        {"TRIM(LEADING 'x' FROM a)", "(ltrim a 'x')"},
        {"POSITION(a || b IN c)", "(strpos c (|| a b))"},
        {"a AT TIME ZONE 'UTC'", "(timezone 'UTC' a)"},
        {"left(left.order, 1)", "(left order 1)"},
        {"'it''s'\n' here' /* a /* nested */ comment */", "'it's here'"},
        {"E'\\x41\\101\\t\\'\\uD83D\\uDE00'", "'AA\t'\xF0\x9F\x98\x80'"},
        {"$a$ $$;' $a$", "' $$;' '"},
        {"\"a\"\"b\"", "a\"b"},
    };
    Fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        AstExpr *expr = NULL;
        if (parse_expr_text(f->arena, CASES[i][0], &expr, &f->err) != OK)
            fail_msg("%s: %s", CASES[i][0], f->err.message);
        assert_string_equal(show(f, expr), CASES[i][1]);
    }
}

static void added_join_words_are_not_aliases(void **state) {
    const AstFrom *from =
        parse(*state, "SELECT * FROM a SEMI JOIN b anti ON x")->query->select.from;
    assert_int_equal(from->join.kind, AST_JOIN_SEMI);
    assert_null(from->join.left->alias);
    assert_string_equal(from->join.right->alias, "anti");

    from =
        parse(*state, "SELECT * FROM ((SELECT 1) a JOIN b JOIN c ON x ON y)")->query->select.from;
    assert_int_equal(from->join.left->kind, AST_FROM_QUERY);
    assert_int_equal(from->join.right->kind, AST_FROM_JOIN);
}

static void set_operations_are_flat_and_keep_inner_limits(void **state) {
    const AstQuery *query =
        parse(*state, "TABLE a MINUS TABLE b EXCEPT TABLE c INTERSECT TABLE d LIMIT 1")->query;
    assert_int_equal(query->set.inputs.count, 3);
    assert_int_equal(query->set.inputs.items[2]->set.kind, AST_INTERSECT);
    assert_non_null(query->limit);

    query = parse(*state, "(SELECT a FROM t ORDER BY a LIMIT 5) ORDER BY a DESC")->query;
    assert_null(query->limit);
    assert_true(query->order.items[0].nulls_first);
    assert_non_null(query->select.from->query->limit);
}

static void statements_keep_their_texts_and_parameters(void **state) {
    const AstStatement *s = parse(*state, "EXPLAIN SELECT /*+ leading(a) */ :b, :a, :B");
    assert_string_equal(s->explain.statement->query->select.hints, " leading(a) ");
    assert_int_equal(s->parameters.count, 2);
    assert_string_equal(parse(*state, "SELECT $3")->parameters.items[1], "2");
    assert_string_equal(parse(*state, "CREATE VIEW v (a) AS TABLE t -- x")->create.query_sql,
                        "TABLE t");

    s = parse(*state, "CREATE TABLE t (key varchar(3) DEFAULT 'a' NOT NULL UNIQUE, n numeric,"
                      " PRIMARY KEY (key, n))");
    assert_int_equal(s->create.columns.items[0].type.max_length, 3);
    assert_string_equal(s->create.columns.items[0].default_sql, "'a'");
    assert_true(s->create.columns.items[0].not_null);
    assert_int_equal(s->create.keys.items[1].columns.count, 2);
}

static void errors_name_the_place_and_the_cause(void **state) {
    static const struct {
        const char *sql, *state, *from, *says;
    } CASES[] = {
        {"SELECT a FORM t", STATE_SYNTAX, "t", "Did you mean FROM"},
        {"SELECT (1 + ", STATE_SYNTAX, " ", "end of input"},
        {"SELECT a, order FROM t", STATE_SYNTAX, "order FROM t", "write \"order\""},
        {"SELECT 1 < 2 < 3", STATE_SYNTAX, "< 3", "do not chain"},
        {"SELECT * FROM a JOIN b;", STATE_SYNTAX, ";", "ON or USING"},
        {"SELECT 'open", STATE_SYNTAX, "'open", "unterminated quoted string"},
        {"SELECT 12ab", STATE_SYNTAX, "12ab", "trailing junk"},
        {"SELECT $1, :a", STATE_SYNTAX, ":a", "cannot mix"},
        {"VALUES (1), (1, 2)", STATE_SYNTAX, "(1, 2)", "same length"},
        {"SELECT 'a\xC3('", STATE_BAD_ENCODING, "\xC3('", "0xc3"},
        {"SELECT E'\\0'", STATE_BAD_ENCODING, "E'\\0'", "0x00"},
        {"SELECT 1::intger", STATE_UNKNOWN_OBJECT, "intger", "INTEGER"},
        {"SELECT 1::numeric(39)", STATE_BAD_ARGUMENT, "39)", "between 1 and 38"},
        {"SELECT a.x(+)", STATE_NOT_SUPPORTED, "(+)", "LEFT JOIN"},
        {"VALUES (1) FOR UPDATE", STATE_NOT_SUPPORTED, "FOR UPDATE", "FOR UPDATE"},
        {"SELECT 1 FROM t CONNECT BY", STATE_NOT_SUPPORTED, "CONNECT BY", "RECURSIVE"},
    };
    Fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        AstStatement *statement;
        assert_int_equal(try_parse(f, CASES[i].sql, &statement), FAILED);
        assert_string_equal(CASES[i].sql + f->err.position, CASES[i].from);
        assert_string_equal(f->err.state, CASES[i].state);
        if (!strstr(f->err.message, CASES[i].says) && !strstr(f->err.hint, CASES[i].says))
            fail_msg("%s: %s (%s)", CASES[i].sql, f->err.message, f->err.hint);
    }
}

/* parts[0], parts[1] many times, parts[2], parts[3] as many times. */
static const char *repeat(Fixture *f, const char *const parts[4], int times) {
    Buffer *text;
    assert_int_equal(buffer_create(f->arena, &text, &f->err), OK);
    for (int part = 0; part < 4; part++)
        for (int i = 0; i < (part % 2 ? times : 1); i++)
            assert_int_equal(buffer_printf(text, &f->err, "%s", parts[part]), OK);
    return text->data;
}

static void depth_is_limited_and_width_is_not(void **state) {
    static const char *const DEEP[][4] = {
        {"SELECT 1", " + 1", "", ""},
        {"SELECT ", "(", "1", ")"},
        {"SELECT ", "NOT ", "a", ""},
        {"SELECT ", "(SELECT ", "1", ")"},
        {"SELECT ", "f() OVER (ORDER BY ", "1", ")"},
        {"", "(", "SELECT 1", ")"},
        {"", "WITH a AS (", "SELECT 1", ") SELECT 1"},
        {"SELECT 1", " UNION SELECT 1 EXCEPT SELECT 1", "", ""},
        {"SELECT * FROM ", "(", "a CROSS JOIN b", ")"},
        {"SELECT * FROM a", ", a", "", ""},
        {"SELECT * FROM a", " JOIN a", "", " ON true"},
    };
    static const char *const WIDE[][4] = {
        {"SELECT a", " OR a = 1 AND b", "", ""},
        {"SELECT a IN (1", ", 1", ")", ""},
        {"VALUES (1)", ", (1)", "", ""},
        {"SELECT 1", " UNION ALL SELECT 1", "", ""},
    };
    Fixture *f = *state;
    AstStatement *statement;
    for (size_t i = 0; i < COUNT_OF(DEEP); i++) {
        parse(f, repeat(f, DEEP[i], 300));
        assert_int_equal(try_parse(f, repeat(f, DEEP[i], 32000), &statement), FAILED);
        assert_string_equal(f->err.state, STATE_TOO_COMPLEX);
    }
    for (size_t i = 0; i < COUNT_OF(WIDE); i++)
        assert_in_range(parse(f, repeat(f, WIDE[i], 32000))->query->depth, 1, 5);
}

/* Each prefix is copied to a block of its own size, so that a sanitizer sees any read past it. */
static void every_prefix_parses_or_fails_inside_the_text(void **state) {
    const char *sql =
        "EXPLAIN (ANALYZE) INSERT INTO t (a) WITH RECURSIVE w (n) AS MATERIALIZED (VALUES (1.e+1))"
        " SELECT /*+ h */ DISTINCT ON (a) t.* EXCLUDE (b), sum(DISTINCT E'\\u00e9\xC3\xA9' ORDER BY"
        " $q$x$q$) FILTER (WHERE a !~~* :p) OVER (w ROWS BETWEEN 1 PRECEDING AND CURRENT ROW),"
        " INTERVAL '1' DAY (3), timestamp(3) with time zone 'now' FROM 'f' ASOF LEFT JOIN LATERAL"
        " f(a => 1) g (c) USING (c) GROUP BY (), a WINDOW w AS () QUALIFY a FETCH FIRST ROW ONLY";
    Fixture *f = *state;
    parse(f, sql);
    for (size_t length = 1; length < strlen(sql); length++) {
        char *prefix = memcpy(test_malloc(length), sql, length);
        AstStatement *statement;
        if (parse_statement(f->arena, prefix, length, &(size_t){0}, &statement, &f->err) != OK)
            assert_in_range(f->err.position, 0, length);
        test_free(prefix);
    }
}

static void scripts_split_at_semicolons(void **state) {
    Fixture *f = *state;
    const char *script = "\xEF\xBB\xBF;SELECT ';' ;; SHOW all; -- the end";
    size_t offset = 0;
    const char *expected[] = {"SELECT ';'", "SHOW all", NULL};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        AstStatement *s;
        assert_int_equal(parse_statement(f->arena, script, strlen(script), &offset, &s, &f->err),
                         OK);
        assert_int_equal(s ? s->end - s->position : 0, expected[i] ? strlen(expected[i]) : 0);
        if (s && expected[i])
            assert_memory_equal(script + s->position, expected[i], strlen(expected[i]));
    }
    assert_true(sql_is_complete(script, strlen(script)));
    const char *unfinished[] = {"SELECT 1", "SELECT ';", "SELECT 1; /* ;", "SELECT 1 -- ;"};
    for (size_t i = 0; i < COUNT_OF(unfinished); i++)
        assert_false(sql_is_complete(unfinished[i], strlen(unfinished[i])));
}

static void keywords_are_sorted(void **state) {
    (void)state;
    for (size_t i = 1; sql_keyword(i); i++)
        assert_true(strcmp(sql_keyword(i - 1), sql_keyword(i)) < 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_follow_postgresql),
        cmocka_unit_test(added_join_words_are_not_aliases),
        cmocka_unit_test(set_operations_are_flat_and_keep_inner_limits),
        cmocka_unit_test(statements_keep_their_texts_and_parameters),
        cmocka_unit_test(errors_name_the_place_and_the_cause),
        cmocka_unit_test(depth_is_limited_and_width_is_not),
        cmocka_unit_test(every_prefix_parses_or_fails_inside_the_text),
        cmocka_unit_test(scripts_split_at_semicolons),
        cmocka_unit_test(keywords_are_sorted),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
