#include "store/directory.h"

#include <strings.h>

#include "base/suggest.h"

struct Directory {
    Memory *memory;
    size_t bytes;
    atomic_int references;
    uint64_t serial;
    int count;
    const Object *objects[];
};

void directory_retain(Directory *directory) {
    if (directory) atomic_fetch_add(&directory->references, 1);
}

void directory_release(Directory *directory) {
    if (!directory || atomic_fetch_sub(&directory->references, 1) > 1) return;
    for (int i = 0; i < directory->count; i++) object_release(directory->objects[i]);
    memory_give(directory->memory, directory, directory->bytes);
}

uint64_t directory_serial(const Directory *directory) { return directory ? directory->serial : 0; }

int directory_count(const Directory *directory) { return directory ? directory->count : 0; }

const Object *directory_at(const Directory *directory, int position) {
    return directory->objects[position];
}

const Object *directory_find(const Directory *directory, OwnerId viewer, const char *name) {
    const Object *shared = NULL;
    for (int i = 0; i < directory_count(directory); i++) {
        const Object *object = directory->objects[i];
        if (!object_is_visible(object, viewer) || strcasecmp(object->name, name) != 0) continue;
        if (object->owner == viewer) return object;
        shared = object;
    }
    return shared;
}

Status directory_require(const Directory *directory, OwnerId viewer, const char *name,
                         ObjectKind kind, const Object **out, Error *err) {
    *out = directory_find(directory, viewer, name);
    if (*out) return OK;
    Suggestion suggestion = {.typed = name};
    for (int i = 0; i < directory_count(directory); i++) {
        const Object *object = directory->objects[i];
        if (object_is_visible(object, viewer) &&
            (object->kind == kind || (object_is_relation(object) && kind <= OBJECT_VIEW)))
            suggestion_offer(&suggestion, object->name);
    }
    error_fill(err, kind == OBJECT_INDEX ? STATE_UNKNOWN_OBJECT : STATE_UNKNOWN_TABLE,
               "%s \"%s\" does not exist", object_kind_name(kind), name);
    return suggestion.nearest ? FAIL_HINT(err, "Did you mean \"%s\"?", suggestion.nearest) : FAILED;
}

const Object *directory_find_tree(const Directory *directory, TreeId tree) {
    for (int i = 0; i < directory_count(directory); i++)
        if (directory->objects[i]->tree == tree) return directory->objects[i];
    return NULL;
}

Status directory_list_indexes(Arena *arena, const Directory *directory, const Object *table,
                              Objects *out, Error *err) {
    *out = (Objects){0};
    for (int i = 0; i < directory_count(directory); i++)
        if (object_indexes(directory->objects[i], table))
            TRY(LIST_PUSH(arena, *out, directory->objects[i], err));
    return OK;
}

Status directory_change(Memory *memory, Directory **directory, const Object *removed,
                        const Object *added, Error *err) {
    Directory *old = *directory;
    size_t bytes = sizeof(Directory) + ((size_t)directory_count(old) + 1) * sizeof(Object *);
    Directory *copy = memory_take(memory, bytes);
    if (!copy) return FAIL_MEMORY(memory, err);
    *copy = (Directory){
        .memory = memory, .bytes = bytes, .references = 1, .serial = dictionary_new_id()};
    for (int i = 0; i < directory_count(old); i++) {
        const Object *kept = old->objects[i] == removed ? added : old->objects[i];
        if (kept) copy->objects[copy->count++] = kept;
    }
    if (added && !removed) copy->objects[copy->count++] = added;
    for (int i = 0; i < copy->count; i++) object_retain(copy->objects[i]);
    directory_release(old);
    *directory = copy;
    return OK;
}
