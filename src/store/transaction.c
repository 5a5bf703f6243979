#include "store/transaction.h"

static void roll_back(void *transaction) { transaction_rollback(transaction); }

Status transaction_create(Arena *arena, Store *store, Transaction **out, Error *err) {
    Transaction *transaction;
    TRY(ALLOC(arena, transaction, 1, err));
    *transaction = (Transaction){.store = store, .owner = store_new_owner(store), .lasting = arena};
    TRY(arena_create_child(arena, &transaction->arena, err));
    TRY(locker_create(arena, store_locks(store), transaction->owner, &transaction->locker, err));
    *out = transaction;
    return arena_defer(arena, roll_back, transaction, err);
}

static void forget_directory(Transaction *transaction) {
    directory_release(transaction->base_directory);
    directory_release(transaction->own_directory);
    transaction->base_directory = transaction->own_directory = NULL;
}

static Status apply_change(Transaction *transaction, DirectoryChange change, Error *err) {
    if (directory_change(arena_memory(transaction->arena), &transaction->own_directory,
                         change.removed, change.added, err) == OK)
        return OK;
    forget_directory(transaction);
    return FAILED;
}

/* Its locks keep other commits away from the objects that it has changed. */
static Status rebase_directory(Transaction *transaction, Directory *latest, Error *err) {
    if (transaction->own_directory && transaction->base_directory == latest) return OK;
    forget_directory(transaction);
    directory_retain(latest);
    directory_retain(latest);
    transaction->base_directory = transaction->own_directory = latest;
    for (int i = 0; i < transaction->changes.objects.count; i++)
        TRY(apply_change(transaction, transaction->changes.objects.items[i], err));
    return OK;
}

static void release_snapshot(void *snapshot) { snapshot_release(snapshot); }

Status transaction_snapshot(Transaction *transaction, Arena *arena, const Snapshot **out,
                            Error *err) {
    Snapshot *snapshot;
    TRY(ALLOC(arena, snapshot, 1, err));
    *snapshot = store_latest(transaction->store);
    write_set_retain(snapshot->writes = transaction->changes.writes);
    TRY(arena_defer(arena, release_snapshot, snapshot, err));
    if (transaction->changes.objects.count) {
        TRY(rebase_directory(transaction, snapshot->directory, err));
        directory_release(snapshot->directory);
        directory_retain(snapshot->directory = transaction->own_directory);
    }
    *out = snapshot;
    return OK;
}

void transaction_rollback(Transaction *transaction) {
    locker_release(transaction->locker, 0, NULL);
    write_set_release(transaction->changes.writes);
    transaction->changes = (Changes){0};
    transaction->read_only = false;
    forget_directory(transaction);
    arena_reset(transaction->arena);
}

Status transaction_commit(Transaction *transaction, const char *temp_dir, Error *err) {
    const Changes *changes = &transaction->changes;
    Status status = OK;
    if (changes->writes || changes->objects.count || changes->sequences.count) {
        transaction->committing_since_ns = clock_ns();
        status = store_commit(transaction->store, changes, temp_dir, err);
        transaction->committing_since_ns = 0;
    }
    transaction_rollback(transaction);
    return status;
}

TransactionMark transaction_mark(Transaction *transaction, bool with_locks) {
    write_set_retain(transaction->changes.writes);
    return (TransactionMark){transaction->changes.writes, transaction->changes.objects.count,
                             with_locks ? locker_open_level(transaction->locker) : 0};
}

void transaction_mark_release(TransactionMark *mark) {
    write_set_release(mark->writes);
    mark->writes = NULL;
}

void transaction_go_back(Transaction *transaction, const TransactionMark *mark) {
    Changes *changes = &transaction->changes;
    write_set_retain(mark->writes);
    write_set_release(changes->writes);
    changes->writes = mark->writes;
    if (changes->objects.count != mark->object_changes) forget_directory(transaction);
    changes->objects.count = mark->object_changes;
    locker_release(transaction->locker, mark->lock_level ? mark->lock_level : KEEP_LOCKS,
                   mark->writes);
}

static Status check_writable(const Transaction *transaction, const Object *object, Error *err) {
    if (!transaction->read_only || object->owner != SHARED_OWNER) return OK;
    return FAIL(err, STATE_READ_ONLY, "cannot change or lock \"%s\" in a read-only transaction",
                object->name);
}

Status transaction_lock(Transaction *transaction, Query *query, const Object *object, LockMode mode,
                        Error *err) {
    TRY(check_writable(transaction, object, err));
    return lock_object(transaction->locker, query, object, mode, err);
}

static Status change_directory(Transaction *transaction, DirectoryChange change, Error *err) {
    if (change.removed) TRY(object_hold(transaction->arena, change.removed, err));
    if (change.added) TRY(object_hold(transaction->arena, change.added, err));
    TRY(LIST_PUSH(transaction->arena, transaction->changes.objects, change, err));
    return transaction->own_directory ? apply_change(transaction, change, err) : OK;
}

Status transaction_add(Transaction *transaction, Object *object, Error *err) {
    object->tree = store_new_tree(transaction->store);
    return change_directory(transaction, (DirectoryChange){NULL, object}, err);
}

Status transaction_replace(Transaction *transaction, const Object *old, Object *object,
                           Error *err) {
    object->tree = old->tree;
    if (old->kind == OBJECT_TABLE) object->table.next_row_id = old->table.next_row_id;
    return change_directory(transaction, (DirectoryChange){old, object}, err);
}

Status transaction_remove(Transaction *transaction, const Object *object, Error *err) {
    TRY(change_directory(transaction, (DirectoryChange){object, NULL}, err));
    if (object->kind == OBJECT_VIEW || (object->kind == OBJECT_TABLE && object->table.columnar))
        return OK;
    return write_set_drop_tree(&transaction->changes.writes, arena_memory(transaction->arena),
                               object->tree, err);
}

static Status note_sequence(Transaction *transaction, const Object *sequence, Error *err) {
    Objects *used = &transaction->changes.sequences;
    TRY(check_writable(transaction, sequence, err));
    for (int i = 0; i < used->count; i++)
        if (used->items[i] == sequence) return OK;
    TRY(object_hold(transaction->arena, sequence, err));
    return LIST_PUSH(transaction->arena, *used, sequence, err);
}

Status transaction_use_sequence(Transaction *transaction, const Object *sequence, bool changes_it,
                                LastDrawn **out, Error *err) {
    if (changes_it) TRY(note_sequence(transaction, sequence, err));
    for (int i = 0; i < transaction->drawn.count; i++)
        if ((*out = transaction->drawn.items[i])->sequence == sequence->tree) return OK;
    TRY(ALLOC(transaction->lasting, *out, 1, err));
    (*out)->sequence = sequence->tree;
    return LIST_PUSH(transaction->lasting, transaction->drawn, *out, err);
}
