/* object.h: the definition of a table, an index, a view or a sequence.
 *
 * Its maker fills an object in; once it is added to a transaction it never changes, but for its
 * counters, so any thread may read it. It lives until its last reference is released. */
#pragma once
#include <pthread.h>

#include "column/column_table.h"
#include "store/entry.h"

/* The connection whose temporary object it is, or SHARED_OWNER. */
typedef uint64_t OwnerId;
enum { SHARED_OWNER = 0 };

enum { FREE_SCALE = 18 };

typedef enum { IDENTITY_NONE, IDENTITY_BY_DEFAULT, IDENTITY_ALWAYS } Identity;

typedef struct {
    const char *name;
    Type type;
    bool not_null;
    /* Declared as plain `numeric`: it holds FREE_SCALE decimals, and shows as many as it needs. */
    bool free_scale;
    int max_length;          /* in characters; 0 for no limit */
    const char *default_sql; /* NULL if the default is NULL */
    Identity identity;       /* its default then draws from a sequence */
    uint32_t slot;           /* where a record holds the value; set by table_add_column */
} TableColumn;

typedef struct {
    LIST(TableColumn) columns;
    uint32_t slot_bytes; /* of all columns together */
    /* The rows of CREATE TABLE AS, until the table is first changed or indexed; else NULL. */
    ColumnTable *columnar;
    _Atomic uint64_t next_row_id; /* to give out; ids are not used twice while the store is open */
} Table;

typedef struct {
    int column;      /* its position in the table */
    bool descending; /* NULLs come last, or first when descending */
} IndexColumn;

typedef struct {
    TreeId table;
    LIST(IndexColumn) columns;
    bool unique;
    bool constraint; /* a PRIMARY KEY or UNIQUE clause, which goes only with its table */
    bool primary;
} Index;

typedef struct {
    const char *sql;
    LIST(const char *) column_names; /* perhaps fewer than the query has */
} View;

typedef struct {
    int64_t value;
    bool used; /* `value` has been given out, rather than being the next */
} SequenceState;

typedef struct {
    int64_t start, increment, min, max;
    bool cycles;
    const char *table; /* the name of the table that it goes with, or NULL */
    pthread_mutex_t mutex;
    SequenceState state; /* under the mutex; no part of any transaction */
} Sequence;

typedef enum { OBJECT_TABLE, OBJECT_VIEW, OBJECT_INDEX, OBJECT_SEQUENCE } ObjectKind;

typedef struct Object {
    Arena *arena; /* owns the object and all that it points at */
    atomic_int references;
    ObjectKind kind;
    const char *name;
    OwnerId owner;
    TreeId tree; /* set by transaction_add; it also tells apart objects that store nothing */
    union {
        Table table;
        Index index;
        View view;
        Sequence sequence;
    };
} Object;
typedef LIST(const Object *) Objects;

/* An empty object, with one reference that `holder` releases when it ends. */
MUST_CHECK Status object_create(Arena *holder, ObjectKind kind, const char *name, OwnerId owner,
                                Object **out, Error *err);
void object_retain(const Object *object);
void object_release(const Object *object);
/* Keeps the object alive until `holder` ends. */
MUST_CHECK Status object_hold(Arena *holder, const Object *object, Error *err);

/* Such as "table". */
const char *object_kind_name(ObjectKind kind);

static inline bool object_indexes(const Object *index, const Object *table) {
    return index->kind == OBJECT_INDEX && index->index.table == table->tree;
}

static inline bool object_is_relation(const Object *object) {
    return object->kind == OBJECT_TABLE || object->kind == OBJECT_VIEW;
}

/* Points `*text`, unless it is NULL, at a copy that the object owns. */
MUST_CHECK Status object_keep_text(Object *object, const char **text, Error *err);

/* Appends a copy of `column`. A repeated name is an error. */
MUST_CHECK Status table_add_column(Object *table, TableColumn column, Error *err);
/* The position of a column. An unknown name is an error that suggests the nearest. */
MUST_CHECK Status table_find_column(const Object *table, const char *name, int *out, Error *err);
