/* CREATE INDEX, and the indexes of keys. */
#include "api/define.h"
#include "column/nested_type.h"
#include "store/table_change.h"

static Status find_columns(Run *run, const Object *table, const AstCreate *create, Index *index,
                           Error *err) {
    for (int i = 0; i < create->column_names.count; i++) {
        AstName name = create->column_names.items[i];
        IndexColumn column = {.descending =
                                  create->descending.count && create->descending.items[i]};
        TRY(error_locate(table_find_column(table, name.text, &column.column, err), name.position,
                         err));
        TRY(type_check_comparable(table->table.columns.items[column.column].type, err));
        TRY(LIST_PUSH(run->query.arena, index->columns, column, err));
    }
    return OK;
}

static Status create_unnamed(Run *run, const Object *table, const Index *index, Object **out,
                             Error *err) {
    const char *stem = table->name;
    for (int i = 0; stem && !index->primary && i < index->columns.count; i++)
        stem = arena_printf(run->query.arena, "%.200s_%s", stem,
                            table->table.columns.items[index->columns.items[i].column].name);
    TRY(ARENA_CHECK(run->query.arena, stem, err));
    return define_helper(run, table, OBJECT_INDEX, stem,
                         index->primary      ? "pkey"
                         : index->constraint ? "key"
                                             : "idx",
                         out, err);
}

/* `index` has its flags, and `create` gives its name and columns. */
static Status add_index(Run *run, const Object *table, const AstCreate *create, Index index,
                        Error *err) {
    Transaction *transaction = run->connection->transaction;
    Object *object;
    bool skip = false;
    index.table = table->tree;
    TRY(find_columns(run, table, create, &index, err));
    TRY(create->name.text ? object_create(run->holder, OBJECT_INDEX, create->name.text,
                                          table->owner, &object, err)
                          : create_unnamed(run, table, &index, &object, err));
    index.columns.items = arena_copy(object->arena, index.columns.items,
                                     (size_t)index.columns.count, sizeof(IndexColumn));
    TRY(ARENA_CHECK(object->arena, index.columns.items, err));
    object->index = index;
    TRY(define_publish(run, create, object, &skip, err));
    return skip ? OK : table_fill_index(transaction, &run->query, table, object, err);
}

Status define_key(Run *run, const Object *table, const AstKey *key, Error *err) {
    const Snapshot *latest;
    Objects indexes;
    TRY(define_latest(run, &latest, err));
    TRY(directory_list_indexes(run->query.arena, latest->directory, table, &indexes, err));
    for (int i = 0; key->primary && i < indexes.count; i++)
        if (indexes.items[i]->index.primary)
            return FAIL(err, STATE_BAD_DEFINITION,
                        "multiple primary keys for table \"%s\" are not allowed", table->name);
    AstCreate create = {.name = {key->name, NO_POSITION}, .column_names = key->columns};
    return add_index(run, table, &create,
                     (Index){.unique = true, .constraint = true, .primary = key->primary}, err);
}

Status command_create_index(Run *run, const AstCreate *create, Error *err) {
    const Snapshot *latest;
    const Object *table;
    bool skip = false;
    TRY(define_latest(run, &latest, err));
    TRY(find_object(run, latest->directory, create->table, OBJECT_TABLE, &table, err));
    Object wanted = {.kind = OBJECT_INDEX, .name = create->name.text, .owner = table->owner};
    if (wanted.name) TRY(define_check_name(run, create, &wanted, &skip, err));
    if (skip) return OK;
    TRY(define_lock(run, create->table, OBJECT_TABLE, false, &table, err));
    if (table->table.columnar) {
        TRY(table_leave_columns(run->connection->transaction, &run->query, table, err));
        TRY(define_lock(run, create->table, OBJECT_TABLE, false, &table, err));
    }
    return add_index(run, table, create, (Index){.unique = create->unique}, err);
}
