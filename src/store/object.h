/* object.h: the definition of a table, an index or a view.
 *
 * Its maker fills an object in; once it is added to a transaction it never changes, so any thread
 * may read it. It lives until its last reference is released. */
#pragma once
#include "column/column_table.h"

/* Names one ordered set of keys in the store's file: a table's rows, or an index's entries. */
typedef uint64_t TreeId;

/* The connection whose temporary object it is, or SHARED_OWNER. */
typedef uint64_t OwnerId;
enum { SHARED_OWNER = 0 };

enum { FREE_SCALE = 18 };

typedef struct {
    const char *name;
    Type type;
    bool not_null;
    /* Declared as plain `numeric`: it holds FREE_SCALE decimals, and shows as many as it needs. */
    bool free_scale;
    int max_length;          /* in characters; 0 for no limit */
    const char *default_sql; /* NULL if the default is NULL */
    uint32_t slot;           /* where a record holds the value; set by table_add_column */
} TableColumn;

typedef struct {
    LIST(TableColumn) columns;
    uint32_t slot_bytes; /* of all columns together */
    /* The rows of CREATE TABLE AS, until the table is first changed or indexed; else NULL. */
    ColumnTable *columnar;
} Table;

typedef struct {
    TreeId table;
    LIST(int) columns; /* positions in the table */
    bool unique;
    bool constraint; /* a PRIMARY KEY or UNIQUE clause, which goes only with its table */
    bool primary;
} Index;

typedef struct {
    const char *sql;
    LIST(const char *) column_names; /* perhaps fewer than the query has */
} View;

typedef enum { OBJECT_TABLE, OBJECT_VIEW, OBJECT_INDEX } ObjectKind;

typedef struct {
    Arena *arena; /* owns the object and all that it points at */
    atomic_int references;
    ObjectKind kind;
    const char *name;
    OwnerId owner;
    TreeId tree; /* set by transaction_add */
    union {
        Table table;
        Index index;
        View view;
    };
} Object;

/* An empty object, with one reference that `holder` releases when it ends. */
MUST_CHECK Status object_create(Arena *holder, ObjectKind kind, const char *name, OwnerId owner,
                                Object **out, Error *err);
void object_retain(const Object *object);
void object_release(const Object *object);
/* Keeps the object alive until `holder` ends. */
MUST_CHECK Status object_hold(Arena *holder, const Object *object, Error *err);

/* "table", "view" or "index". */
const char *object_kind_name(ObjectKind kind);

static inline bool object_indexes(const Object *index, const Object *table) {
    return index->kind == OBJECT_INDEX && index->index.table == table->tree;
}

/* Appends a copy of `column`. A repeated name is an error. */
MUST_CHECK Status table_add_column(Object *table, TableColumn column, Error *err);
/* The position of a column. An unknown name is an error that suggests the nearest. */
MUST_CHECK Status table_find_column(const Object *table, const char *name, int *out, Error *err);
