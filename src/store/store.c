#include "store/store.h"

#include <pthread.h>

struct Store {
    Arena *arena;
    _Atomic OwnerId last_owner;

    pthread_mutex_t latest_lock; /* held only to copy or replace `latest` */
    Snapshot latest;

    pthread_mutex_t turn; /* held by the open transaction; guards the rest */
    TreeFile *file;
    TreeId last_tree;
};

static void release_snapshot(void *resource) {
    Snapshot *snapshot = resource;
    directory_release(snapshot->directory);
    tree_version_release(snapshot->trees);
}

static Snapshot retain_snapshot(const Snapshot *snapshot) {
    directory_retain(snapshot->directory);
    tree_version_retain(snapshot->trees);
    return *snapshot;
}

static void close_store(void *resource) {
    Store *store = resource;
    release_snapshot(&store->latest);
    pthread_mutex_destroy(&store->latest_lock);
    pthread_mutex_destroy(&store->turn);
}

Status store_create(Arena *arena, Store **out, Error *err) {
    Store *store;
    TRY(ALLOC(arena, store, 1, err));
    *store = (Store){.arena = arena,
                     .last_owner = SHARED_OWNER,
                     .latest_lock = PTHREAD_MUTEX_INITIALIZER,
                     .turn = PTHREAD_MUTEX_INITIALIZER,
                     .last_tree = SUMMARY_TREE};
    *out = store;
    return arena_defer(arena, close_store, store, err);
}

OwnerId store_new_owner(Store *store) { return atomic_fetch_add(&store->last_owner, 1) + 1; }

Status store_snapshot(Store *store, Arena *arena, const Snapshot **out, Error *err) {
    Snapshot *snapshot;
    TRY(ALLOC(arena, snapshot, 1, err));
    pthread_mutex_lock(&store->latest_lock);
    *snapshot = retain_snapshot(&store->latest);
    pthread_mutex_unlock(&store->latest_lock);
    *out = snapshot;
    return arena_defer(arena, release_snapshot, snapshot, err);
}

static void end_turn(Transaction *transaction) {
    if (transaction->open) pthread_mutex_unlock(&transaction->store->turn);
    transaction->open = false;
}

static void end_transaction(void *resource) {
    Transaction *transaction = resource;
    end_turn(transaction);
    release_snapshot(&transaction->state);
}

Status transaction_begin(Store *store, Query *query, Transaction **out, Error *err) {
    Transaction *transaction;
    TRY(ALLOC(query->arena, transaction, 1, err));
    pthread_mutex_lock(&store->turn);
    *transaction = (Transaction){
        .store = store, .query = query, .state = retain_snapshot(&store->latest), .open = true};
    *out = transaction;
    return arena_defer(query->arena, end_transaction, transaction, err);
}

/* In a child arena, so that the file outlives the versions that close_store releases. */
static Status open_file(Store *store, const char *directory, Error *err) {
    Arena *arena;
    TRY(arena_create_child(store->arena, &arena, err));
    if (tree_file_create(arena, directory, &store->file, err) == OK) return OK;
    arena_destroy(arena);
    return FAILED;
}

Status transaction_commit(Transaction *transaction, Error *err) {
    Store *store = transaction->store;
    Query *query = transaction->query;
    assert(transaction->open);
    Snapshot next = transaction->state;
    if (transaction->writes.count) {
        if (!store->file) TRY(open_file(store, query->temp_dir, err));
        TRY(tree_file_write(store->file, query, &transaction->writes, &next.trees, err));
    } else {
        tree_version_retain(next.trees);
    }
    directory_retain(next.directory);

    pthread_mutex_lock(&store->latest_lock);
    Snapshot previous = store->latest;
    store->latest = next;
    pthread_mutex_unlock(&store->latest_lock);
    end_turn(transaction);
    release_snapshot(&previous);
    return OK;
}

Status transaction_write(Transaction *transaction, WriteRun run, Error *err) {
    return LIST_PUSH(transaction->query->arena, transaction->writes, run, err);
}

static Status change_directory(Transaction *transaction, const Object *removed, const Object *added,
                               Error *err) {
    Arena *arena = transaction->query->arena;
    /* Callers may go on using what they have looked up. */
    if (removed) TRY(object_hold(arena, removed, err));
    return directory_change(arena_memory(arena), &transaction->state.directory, removed, added,
                            err);
}

Status transaction_add(Transaction *transaction, Object *object, Error *err) {
    const Object *other = directory_find(transaction->state.directory, object->owner, object->name);
    if (other && other->owner == object->owner)
        return FAIL(err, STATE_DUPLICATE_TABLE, "%s \"%s\" already exists",
                    object_kind_name(other->kind), other->name);
    object->tree = ++transaction->store->last_tree;
    return change_directory(transaction, NULL, object, err);
}

Status transaction_replace(Transaction *transaction, const Object *old, Object *object,
                           Error *err) {
    object->tree = old->tree;
    return change_directory(transaction, old, object, err);
}

Status transaction_remove(Transaction *transaction, const Object *object, Error *err) {
    return change_directory(transaction, object, NULL, err);
}
