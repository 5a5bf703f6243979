/* pg_catalog.h: as much of PostgreSQL's catalog as its clients need to list and describe tables.
 *
 * It is all SQL, over four views whose rows the API supplies: tenon_objects, tenon_columns,
 * tenon_session and pg_settings. It follows PostgreSQL 14. */
#pragma once
#include "store/object.h"

#define POSTGRESQL_VERSION "14.0"
#define POSTGRESQL_VERSION_NUMBER "140000"

/* Numbers below this are those of what is built in. */
enum { FIRST_OBJECT_OID = 16384 };
static inline int64_t pg_oid_of_tree(TreeId tree) { return (int64_t)tree + FIRST_OBJECT_OID; }

/* The query of a view, such as "pg_class" or "information_schema.tables"; or NULL. */
const char *pg_catalog_view(const char *name);
/* The expression that a call stands for, with $1 and so on for its arguments; or NULL. */
const char *pg_catalog_function(const char *name, int argument_count);
