/* CREATE and DROP. */
#include "sql/grammar.h"

static Status add_key(Parser *p, AstCreate *create, AstKey key, int position) {
    for (int i = 0; key.primary && i < create->keys.count; i++)
        if (create->keys.items[i].primary)
            return FAIL_AT(p, position, STATE_SYNTAX,
                           "multiple primary keys for table \"%s\" are not allowed",
                           create->name.text);
    return PUSH(p, create->keys, key);
}

/* A constraint's name is not kept: nothing can refer to it. */
static Status skip_constraint_name(Parser *p) {
    AstName name;
    return take(p, "CONSTRAINT") ? take_name(p, "a constraint name", &name) : OK;
}

/* The text of a view or a default is parsed again later, when no value is bound. */
static Status keep_text(Parser *p, int position, const char **out) {
    if (p->statement->parameters.count)
        return FAIL_AT(p, position, STATE_UNKNOWN_PARAMETER,
                       "a view or a default cannot have bind parameters");
    return cursor_text_since(p, position, out);
}

static Status parse_column(Parser *p, AstCreate *create) {
    AstColumn column = {0};
    TRY(take_name(p, "a column name", &column.name));
    TRY(parse_type(p, &column.type));
    for (;;) {
        TRY(skip_constraint_name(p));
        int position = here(p);
        AstKey key = {.primary = take(p, "PRIMARY KEY")};
        if (key.primary || take(p, "UNIQUE")) {
            TRY(PUSH(p, key.columns, column.name));
            TRY(add_key(p, create, key, position));
        } else if (take(p, "NOT NULL")) {
            column.not_null = true;
        } else if (!column.default_value && take(p, "DEFAULT")) {
            position = here(p);
            TRY(parse_operators(p, PRECEDENCE_IS, &column.default_value));
            TRY(keep_text(p, position, &column.default_sql));
        } else if (!take(p, "NULL")) {
            return PUSH(p, create->columns, column);
        }
    }
}

static Status parse_table_element(Parser *p, AstCreate *create) {
    TRY(skip_constraint_name(p));
    if (AT_ANY(p, "CHECK (", "FOREIGN KEY")) return FAIL_EXPECTED(p, NULL);
    if (!AT_ANY(p, "PRIMARY KEY", "UNIQUE (")) return parse_column(p, create);
    int position = here(p);
    AstKey key = {.primary = take(p, "PRIMARY KEY")};
    take(p, "UNIQUE");
    TRY(take_column_names(p, &key.columns));
    return add_key(p, create, key, position);
}

static Status parse_as_query(Parser *p, AstCreate *create) {
    if (at(p, "(")) TRY(take_column_names(p, &create->column_names));
    TRY(expect(p, "AS"));
    int position = here(p);
    TRY(parse_query(p, &create->query));
    if (p->statement->kind == AST_STATEMENT_CREATE_VIEW)
        return keep_text(p, position, &create->query_sql);
    TRY(cursor_text_since(p, position, &create->query_sql));
    take(p, "WITH DATA");
    return OK;
}

static Status parse_create_table(Parser *p, AstCreate *create) {
    if (!at(p, "(") || ahead_is(p, past_parentheses(p), "AS")) return parse_as_query(p, create);
    p->next++;
    do TRY(parse_table_element(p, create));
    while (take(p, ","));
    if (create->columns.count == 0) return FAIL_EXPECTED(p, "a column");
    return expect(p, ")");
}

static Status parse_create_index(Parser *p, AstCreate *create) {
    create->if_not_exists = take(p, "IF NOT EXISTS");
    if (!at(p, "ON")) TRY(parse_object_name(p, "an index name", &create->name));
    TRY(expect(p, "ON"));
    TRY(parse_object_name(p, "a table name", &create->table));
    if (!take(p, "USING BTREE")) take(p, "USING HASH");
    TRY(expect(p, "("));
    do {
        AstName column;
        AstOrder direction; /* an index is read both ways */
        if (at(p, "(") || ahead_is(p, 1, "("))
            return FAIL_UNSUPPORTED(p, "an index on an expression");
        TRY(take_name(p, "a column name", &column));
        TRY(parse_direction(p, &direction));
        TRY(PUSH(p, create->column_names, column));
    } while (take(p, ","));
    TRY(expect(p, ")"));
    return at(p, "WHERE") ? FAIL_UNSUPPORTED(p, "a partial index") : OK;
}

Status parse_create(Parser *p) {
    AstStatement *statement = p->statement;
    AstCreate *create = &statement->create;
    create->unique = take(p, "UNIQUE INDEX");
    if (create->unique || take(p, "INDEX")) {
        statement->kind = AST_STATEMENT_CREATE_INDEX;
        return parse_create_index(p, create);
    }
    create->or_replace = take(p, "OR REPLACE");
    create->temporary = take(p, "TEMP") || take(p, "TEMPORARY");
    bool is_view = take(p, "VIEW");
    if (!is_view && !take(p, "TABLE")) return FAIL_EXPECTED(p, "TABLE, VIEW or INDEX");
    statement->kind = is_view ? AST_STATEMENT_CREATE_VIEW : AST_STATEMENT_CREATE_TABLE;
    create->if_not_exists = !create->or_replace && take(p, "IF NOT EXISTS");
    TRY(parse_object_name(p, is_view ? "a view name" : "a table name", &create->name));
    return is_view ? parse_as_query(p, create) : parse_create_table(p, create);
}

Status parse_drop(Parser *p) {
    AstStatement *statement = p->statement;
    statement->kind = AST_STATEMENT_DROP;
    if (take(p, "TABLE"))
        statement->drop.object = AST_OBJECT_TABLE;
    else if (take(p, "VIEW"))
        statement->drop.object = AST_OBJECT_VIEW;
    else if (take(p, "INDEX"))
        statement->drop.object = AST_OBJECT_INDEX;
    else
        return FAIL_EXPECTED(p, "TABLE, VIEW or INDEX");
    statement->drop.if_exists = take(p, "IF EXISTS");
    do {
        AstName name;
        TRY(parse_object_name(p, "a name", &name));
        TRY(PUSH(p, statement->drop.names, name));
    } while (take(p, ","));
    statement->drop.cascade = !take(p, "RESTRICT") && take(p, "CASCADE");
    return OK;
}
