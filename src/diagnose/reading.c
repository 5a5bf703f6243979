#include "diagnose/reading.h"

#include "sql/parser.h"

/* DEFAULT means nothing outside its INSERT. */
static bool has_default(const AstQuery *query) {
    for (int row = 0; query->kind == AST_QUERY_VALUES && row < query->rows.count; row++)
        for (int i = 0; i < query->rows.items[row].count; i++)
            if (query->rows.items[row].items[i]->kind == AST_DEFAULT) return true;
    return false;
}

static Status change_reading(Arena *arena, const AstQuery *query, const AstQuery **out,
                             Error *err) {
    const AstChange *change = &query->change;
    bool inserts = change->kind == AST_INSERT;
    AstQuery *select;
    TRY(parse_query_text(arena,
                         inserts ? "SELECT * FROM (SELECT 1) AS inserted" : "SELECT 1 FROM a, b",
                         &select, err));
    select->with = query->with;
    select->recursive = query->recursive;
    *out = select;
    AstFrom *from = select->select.from;
    if (inserts) {
        if (!change->rows || has_default(change->rows)) return OK;
        from->query = change->rows;
        if (!query->with.count) *out = change->rows;
        return OK;
    }
    *from->join.left = (AstFrom){.kind = AST_FROM_TABLE,
                                 .position = change->table.position,
                                 .name = change->table.text,
                                 .alias = change->alias};
    from->join.right = change->from;
    if (!change->from) select->select.from = from->join.left;
    select->select.where = change->where;
    return OK;
}

Status statement_reading(Arena *arena, const AstStatement *statement, const AstQuery **out,
                         Error *err) {
    switch (statement->kind) {
    case AST_STATEMENT_QUERY: *out = statement->query; break;
    case AST_STATEMENT_CHANGE: TRY(change_reading(arena, statement->query, out, err)); break;
    case AST_STATEMENT_COPY: *out = statement->copy.query; break;
    case AST_STATEMENT_CREATE_TABLE:
    case AST_STATEMENT_CREATE_VIEW: *out = statement->create.query; break;
    default: *out = NULL;
    }
    if (!*out)
        return error_locate(
            FAIL(err, STATE_NOT_SUPPORTED, "this statement has no query to examine"),
            statement->position, err);
    bool changes = (*out)->kind == AST_QUERY_CHANGE;
    for (int i = 0; i < (*out)->with.count; i++)
        changes |= (*out)->with.items[i].query->kind == AST_QUERY_CHANGE;
    if (!changes) return OK;
    error_fill(err, STATE_NOT_SUPPORTED,
               "the rows that a change returns cannot be examined without making it");
    return FAIL_HINT(err, "Give the INSERT, UPDATE or DELETE by itself.");
}
