/* directory.h: the objects of a database at one moment.
 *
 * A directory never changes once it is shared: a transaction changes its own copy. It holds a
 * reference to each of its objects. NULL stands for the empty directory. */
#pragma once
#include "store/object.h"

typedef struct Directory Directory;

/* Both accept NULL. */
void directory_retain(Directory *directory);
void directory_release(Directory *directory);

/* Differs between any two directories of a process. */
uint64_t directory_serial(const Directory *directory);

/* Objects are in the order of their making. */
int directory_count(const Directory *directory);
const Object *directory_at(const Directory *directory, int position);

static inline bool object_is_visible(const Object *object, OwnerId viewer) {
    return object->owner == SHARED_OWNER || object->owner == viewer;
}

/* What `name` means to `viewer`, whose temporary objects hide shared ones; or NULL. */
const Object *directory_find(const Directory *directory, OwnerId viewer, const char *name);
/* The same, but an unknown name is an error that suggests the nearest of `kind`. The object found
 * may be of any kind. */
MUST_CHECK Status directory_require(const Directory *directory, OwnerId viewer, const char *name,
                                    ObjectKind kind, const Object **out, Error *err);

/* The object with that tree, or NULL. */
const Object *directory_find_tree(const Directory *directory, TreeId tree);
MUST_CHECK Status directory_list_indexes(Arena *arena, const Directory *directory,
                                         const Object *table, Objects *out, Error *err);

/* Replaces the caller's reference in `*directory` by one to a copy without `removed` and with
 * `added`. Either may be NULL. With both, one takes the place of the other. */
MUST_CHECK Status directory_change(Memory *memory, Directory **directory, const Object *removed,
                                   const Object *added, Error *err);
