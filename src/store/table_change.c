#include "store/table_change.h"

#include <strings.h>

#include "column/source_walk.h"
#include "store/definition.h"
#include "store/table_writer.h"

static bool serves(const Object *sequence, const Object *table) {
    return sequence->kind == OBJECT_SEQUENCE && sequence->owner == table->owner &&
           sequence->sequence.table && strcasecmp(sequence->sequence.table, table->name) == 0;
}

static Status list_dependents(Transaction *transaction, Query *query, const Object *table,
                              Objects *out, Error *err) {
    const Snapshot *snapshot;
    *out = (Objects){0};
    TRY(transaction_snapshot(transaction, query->arena, &snapshot, err));
    for (int i = 0; i < directory_count(snapshot->directory); i++) {
        const Object *object = directory_at(snapshot->directory, i);
        if (!object_indexes(object, table) && !serves(object, table)) continue;
        TRY(transaction_lock(transaction, query, object, LOCK_EXCLUSIVE, err));
        TRY(LIST_PUSH(query->arena, *out, object, err));
    }
    return OK;
}

Status object_drop(Transaction *transaction, Query *query, const Object *object, Error *err) {
    Objects dependents = {0};
    if (object->kind == OBJECT_TABLE)
        TRY(list_dependents(transaction, query, object, &dependents, err));
    for (int i = 0; i < dependents.count; i++)
        TRY(transaction_remove(transaction, dependents.items[i], err));
    return transaction_remove(transaction, object, err);
}

static Status renew(Transaction *transaction, Query *query, const Object *old, Object *fresh,
                    bool restart_sequences, Error *err) {
    Objects dependents;
    TRY(list_dependents(transaction, query, old, &dependents, err));
    TRY(transaction_remove(transaction, old, err));
    TRY(transaction_add(transaction, fresh, err));
    for (int i = 0; i < dependents.count; i++) {
        Object *copy;
        if (dependents.items[i]->kind == OBJECT_SEQUENCE && !restart_sequences) continue;
        TRY(definition_copy(query->arena, dependents.items[i], &copy, err));
        if (copy->kind == OBJECT_INDEX) copy->index.table = fresh->tree;
        TRY(transaction_remove(transaction, dependents.items[i], err));
        TRY(transaction_add(transaction, copy, err));
    }
    return OK;
}

Status table_renew(Transaction *transaction, Query *query, const Object *old, Object *fresh,
                   Error *err) {
    return renew(transaction, query, old, fresh, false, err);
}

Status table_truncate(Transaction *transaction, Query *query, const Object *table,
                      bool restart_sequences, Error *err) {
    Object *fresh;
    TRY(definition_copy(query->arena, table, &fresh, err));
    return renew(transaction, query, table, fresh, restart_sequences, err);
}

Status table_leave_columns(Transaction *transaction, Query *query, const Object *table,
                           Error *err) {
    Object *stored;
    const Snapshot *snapshot;
    TableWriter *writer;
    SourceWalk *walk;
    TRY(definition_copy(query->arena, table, &stored, err));
    TRY(transaction_replace(transaction, table, stored, err));
    TRY(transaction_snapshot(transaction, query->arena, &snapshot, err));
    TRY(table_writer_open(transaction, query, snapshot, stored, &writer, err));
    TRY(source_walk_open(query, query->arena, column_table_source(table->table.columnar), &walk,
                         err));
    for (;;) {
        const Batch *batch;
        TRY(source_walk_next(walk, &batch, err));
        if (!batch) return OK;
        TRY(table_insert(writer, batch, NULL, err));
    }
}
