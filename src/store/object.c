#include "store/object.h"

#include <strings.h>

#include "base/suggest.h"
#include "column/nested_type.h"
#include "store/record.h"

enum { TABLE_MAX_COLUMNS = 16384 };

static void release_held(void *object) { object_release(object); }

Status object_create(Arena *holder, ObjectKind kind, const char *name, OwnerId owner, Object **out,
                     Error *err) {
    Arena *arena;
    TRY(arena_create(arena_memory(holder), &arena, err));
    Object *object = arena_alloc(arena, 1, sizeof *object);
    const char *own_name = arena_string(arena, name, strlen(name));
    if (!object || !own_name) {
        arena_destroy(arena);
        return FAIL_MEMORY(arena_memory(holder), err);
    }
    *object =
        (Object){.arena = arena, .references = 1, .kind = kind, .name = own_name, .owner = owner};
    if (kind == OBJECT_SEQUENCE) object->sequence = (Sequence){.mutex = PTHREAD_MUTEX_INITIALIZER};
    *out = object;
    return arena_defer(holder, release_held, object, err);
}

void object_retain(const Object *object) { atomic_fetch_add(&((Object *)object)->references, 1); }

void object_release(const Object *object) {
    if (atomic_fetch_sub(&((Object *)object)->references, 1) == 1) arena_destroy(object->arena);
}

Status object_hold(Arena *holder, const Object *object, Error *err) {
    object_retain(object);
    return arena_defer(holder, release_held, (void *)object, err);
}

const char *object_kind_name(ObjectKind kind) {
    static const char *const names[] = {"table", "view", "index", "sequence"};
    return names[kind];
}

static int column_position(const Table *table, const char *name) {
    for (int i = 0; i < table->columns.count; i++)
        if (strcasecmp(table->columns.items[i].name, name) == 0) return i;
    return -1;
}

Status object_keep_text(Object *object, const char **text, Error *err) {
    if (!*text) return OK;
    *text = arena_string(object->arena, *text, strlen(*text));
    return ARENA_CHECK(object->arena, *text, err);
}

Status table_add_column(Object *table, TableColumn column, Error *err) {
    if (table->table.columns.count == TABLE_MAX_COLUMNS)
        return FAIL(err, STATE_LIMIT, "a table can have at most %d columns", TABLE_MAX_COLUMNS);
    if (column_position(&table->table, column.name) >= 0)
        return FAIL(err, STATE_DUPLICATE_COLUMN, "column \"%s\" specified more than once",
                    column.name);
    TRY(type_keep(table->arena, &column.type, err));
    TRY(object_keep_text(table, &column.name, err));
    TRY(object_keep_text(table, &column.default_sql, err));
    column.slot = table->table.slot_bytes;
    table->table.slot_bytes += record_slot_bytes(column.type);
    return LIST_PUSH(table->arena, table->table.columns, column, err);
}

Status table_find_column(const Object *table, const char *name, int *out, Error *err) {
    *out = column_position(&table->table, name);
    if (*out >= 0) return OK;
    Suggestion suggestion = {.typed = name};
    for (int i = 0; i < table->table.columns.count; i++)
        suggestion_offer(&suggestion, table->table.columns.items[i].name);
    error_fill(err, STATE_UNKNOWN_COLUMN, "column \"%s\" of table \"%s\" does not exist", name,
               table->name);
    return suggestion.nearest ? FAIL_HINT(err, "Did you mean \"%s\"?", suggestion.nearest) : FAILED;
}
