#include "catalog/pg_catalog.h"

#include <strings.h>

#define OWNER "10::bigint"
#define PUBLIC_SCHEMA "2200::bigint"
#define NO_OID "0::bigint"

typedef struct {
    const char *name, *sql;
} CatalogView;

static const CatalogView VIEWS[] = {
    /* psql folds the name that it is asked for, as PostgreSQL would have when it was defined. */
    {"pg_class",
     "SELECT oid, translate(name, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')"
     " AS relname, " PUBLIC_SCHEMA " AS relnamespace, " OWNER " AS relowner,"
     " CASE kind WHEN 'table' THEN 'r' WHEN 'view' THEN 'v' WHEN 'index' THEN 'i' ELSE 'S' END"
     " AS relkind, CASE kind WHEN 'table' THEN 2 WHEN 'index' THEN 403 ELSE 0 END::bigint AS relam,"
     " CASE WHEN is_temporary THEN 't' ELSE 'p' END AS relpersistence,"
     " oid IN (SELECT table_oid FROM tenon_objects WHERE kind = 'index') AS relhasindex,"
     " 0 AS relchecks, false AS relhasrules, false AS relhastriggers, false AS relhassubclass,"
     " false AS relrowsecurity, false AS relforcerowsecurity, false AS relispartition,"
     " NULL::text AS relpartbound, NULL::text AS reloptions, NULL::text AS relacl,"
     " CASE kind WHEN 'table' THEN 'd' ELSE 'n' END AS relreplident, " NO_OID " AS reloftype,"
     " " NO_OID " AS reltablespace, " NO_OID " AS reltoastrelid FROM tenon_objects"},
    {"pg_attribute",
     "SELECT c.relation AS attrelid, c.name AS attname, c.number AS attnum,"
     " coalesce(t.oid, 25) AS atttypid, coalesce(t.typlen, -1) AS attlen, c.modifier AS atttypmod,"
     " c.not_null AS attnotnull, c.default_sql IS NOT NULL AS atthasdef,"
     " c.identity AS attidentity, '' AS attgenerated, false AS attisdropped,"
     " " NO_OID " AS attcollation"
     " FROM tenon_columns c LEFT JOIN pg_type t ON t.typspelling = c.type"},
    {"pg_attrdef", "SELECT relation AS adrelid, number AS adnum, default_sql AS adbin"
                   " FROM tenon_columns WHERE default_sql IS NOT NULL"},
    {"pg_index",
     "SELECT oid AS indexrelid, table_oid AS indrelid, key_count AS indnatts,"
     " key_count AS indnkeyatts, is_unique AS indisunique, is_primary AS indisprimary,"
     " true AS indimmediate, true AS indisvalid, false AS indisclustered, false AS indisreplident,"
     " NULL::text AS indpred, NULL::text AS indexprs FROM tenon_objects WHERE kind = 'index'"},
    {"pg_constraint",
     "SELECT oid, name AS conname, " PUBLIC_SCHEMA " AS connamespace,"
     " CASE WHEN is_primary THEN 'p' ELSE 'u' END AS contype, table_oid AS conrelid,"
     " oid AS conindid, " NO_OID " AS confrelid, false AS condeferrable, false AS condeferred,"
     " " NO_OID " AS conparentid, true AS convalidated FROM tenon_objects WHERE is_constraint"},
    {"pg_type",
     "SELECT oid::bigint AS oid, typname, typlen, typspelling, 11::bigint AS typnamespace,"
     " 'b' AS typtype, " NO_OID " AS typcollation, " NO_OID " AS typbasetype, false AS typnotnull"
     " FROM (VALUES (16, 'bool', 1, 'boolean'), (17, 'bytea', -1, 'bytea'),"
     " (20, 'int8', 8, 'bigint'), (21, 'int2', 2, 'smallint'), (23, 'int4', 4, 'integer'),"
     " (25, 'text', -1, 'text'), (700, 'float4', 4, 'real'), (701, 'float8', 8, 'double "
     "precision'),"
     " (1043, 'varchar', -1, 'character varying'), (1082, 'date', 4, 'date'),"
     " (1083, 'time', 8, 'time without time zone'),"
     " (1114, 'timestamp', 8, 'timestamp without time zone'),"
     " (1184, 'timestamptz', 8, 'timestamp with time zone'), (1186, 'interval', 16, 'interval'),"
     " (1700, 'numeric', -1, 'numeric'), (2950, 'uuid', 16, 'uuid')) t (oid, typname, typlen, "
     "typspelling)"},
    {"pg_namespace", "SELECT oid::bigint AS oid, nspname, " OWNER " AS nspowner"
                     " FROM (VALUES (11, 'pg_catalog'), (2200, 'public')) n (oid, nspname)"},
    {"pg_am", "SELECT oid::bigint AS oid, amname FROM (VALUES (2, 'heap'), (403, 'btree'))"
              " a (oid, amname)"},
    {"pg_roles", "SELECT " OWNER " AS oid, current_user AS rolname"},
    {"pg_database",
     "SELECT 1::bigint AS oid, current_database() AS datname, " OWNER " AS datdba, 6 AS encoding,"
     " 'C' AS datcollate, 'C' AS datctype, NULL::text AS datacl"},
    {"pg_tables", "SELECT 'public' AS schemaname, name AS tablename, current_user AS tableowner"
                  " FROM tenon_objects WHERE kind = 'table'"},
    {"pg_views", "SELECT 'public' AS schemaname, name AS viewname, current_user AS viewowner,"
                 " definition FROM tenon_objects WHERE kind = 'view'"},
    {"pg_indexes",
     "SELECT 'public' AS schemaname, t.name AS tablename, i.name AS indexname,"
     " i.definition AS indexdef FROM tenon_objects i JOIN tenon_objects t ON t.oid = i.table_oid"},
    {"information_schema.tables",
     "SELECT current_database() AS table_catalog, 'public' AS table_schema, name AS table_name,"
     " CASE WHEN kind = 'view' THEN 'VIEW' WHEN is_temporary THEN 'LOCAL TEMPORARY'"
     " ELSE 'BASE TABLE' END AS table_type FROM tenon_objects WHERE kind IN ('table', 'view')"},
    {"information_schema.columns",
     "SELECT current_database() AS table_catalog, 'public' AS table_schema, o.name AS table_name,"
     " c.name AS column_name, number AS ordinal_position, default_sql AS column_default,"
     " CASE WHEN not_null THEN 'NO' ELSE 'YES' END AS is_nullable, type AS data_type,"
     " CASE type WHEN 'character varying' THEN nullif(modifier, -1) - 4 END"
     " AS character_maximum_length FROM tenon_columns c JOIN tenon_objects o ON o.oid = relation"
     " WHERE kind IN ('table', 'view')"},

    /* Of things that tenon does not have. */
    {"pg_collation", "SELECT " NO_OID " AS oid, '' AS collname WHERE false"},
    {"pg_description",
     "SELECT " NO_OID " AS objoid, " NO_OID " AS classoid, 0 AS objsubid, '' AS description"
     " WHERE false"},
    {"pg_inherits", "SELECT " NO_OID " AS inhrelid, " NO_OID " AS inhparent, 0 AS inhseqno,"
                    " false AS inhdetachpending WHERE false"},
    {"pg_policy",
     "SELECT '' AS polname, " NO_OID " AS polrelid, '' AS polcmd, false AS polpermissive,"
     " '{}' AS polroles, '' AS polqual, '' AS polwithcheck WHERE false"},
    {"pg_publication",
     "SELECT " NO_OID " AS oid, '' AS pubname, false AS puballtables WHERE false"},
    {"pg_publication_rel", "SELECT " NO_OID " AS prpubid, " NO_OID " AS prrelid WHERE false"},
    {"pg_statistic_ext",
     "SELECT " NO_OID " AS oid, " NO_OID " AS stxrelid, " NO_OID " AS stxnamespace, '' AS stxname,"
     " '{}' AS stxkind, 0 AS stxstattarget WHERE false"},
};

const char *pg_catalog_view(const char *name) {
    for (size_t i = 0; i < COUNT_OF(VIEWS); i++)
        if (strcasecmp(VIEWS[i].name, name) == 0) return VIEWS[i].sql;
    return NULL;
}

/* The argument is bound inside the subquery, where only names ending in $ can hide the caller's. */
#define LOOK_UP(value, rows, key, argument)                                                        \
    "(SELECT value$ FROM (SELECT " key " AS key$, " value " AS value$ FROM " rows                  \
    ") AS rows$ WHERE key$ = " argument ")"
#define DEFINITION_OF(kind)                                                                        \
    LOOK_UP("definition", "tenon_objects WHERE kind = '" kind "'", "oid", "$1")
#define FOR_ANY_OBJECT(value) "CASE WHEN $1 IS NOT NULL THEN " value " END"

static const struct {
    const char *name;
    int least_arguments, most_arguments;
    const char *sql;
} FUNCTIONS[] = {
    {"version", 0, 0, "'PostgreSQL " POSTGRESQL_VERSION " (tenon " TENON_VERSION ")'::text"},
    {"current_user", 0, 0, "'tenon'::text"},
    {"session_user", 0, 0, "'tenon'::text"},
    {"current_database", 0, 0, "'tenon'::text"},
    {"current_catalog", 0, 0, "'tenon'::text"},
    {"current_schema", 0, 0, "'public'::text"},
    {"pg_backend_pid", 0, 0, "(SELECT sid::integer FROM tenon_session)"},
    {"pg_is_in_recovery", 0, 0, "false"},
    {"current_setting", 1, 2, LOOK_UP("setting", "pg_settings", "lower(name)", "lower($1)")},
    {"pg_get_userbyid", 1, 1, FOR_ANY_OBJECT("current_user")},
    {"pg_encoding_to_char", 1, 1, "CASE $1 WHEN 6 THEN 'UTF8' ELSE '' END"},
    {"pg_table_is_visible", 1, 1, FOR_ANY_OBJECT("true")},
    {"pg_relation_is_publishable", 1, 1, FOR_ANY_OBJECT("false")},
    {"pg_partition_ancestors", 1, 1, "NULL::bigint"},
    {"obj_description", 1, 2, "NULL::text"},
    {"col_description", 2, 2, "NULL::text"},
    {"pg_get_statisticsobjdef_columns", 1, 1, "NULL::text"},
    {"pg_get_expr", 2, 3, "$1::text"},
    {"pg_get_viewdef", 1, 2, DEFINITION_OF("view")},
    {"pg_get_indexdef", 1, 1, DEFINITION_OF("index")},
    {"pg_get_indexdef", 3, 3,
     "(SELECT value$ FROM (SELECT oid, 0, definition FROM tenon_objects WHERE kind = 'index'"
     " UNION ALL SELECT relation, number, name FROM tenon_columns) AS rows$ (key$, number$, value$)"
     " WHERE key$ = $1 AND number$ = $2)"},
    {"pg_get_constraintdef", 1, 2,
     LOOK_UP("CASE WHEN is_primary THEN 'PRIMARY KEY (' ELSE 'UNIQUE (' END || keys || ')'",
             "tenon_objects WHERE is_constraint", "oid", "$1")},
    {"format_type", 2, 2,
     "(SELECT value$ || CASE WHEN coalesce(modifier$, -1) < 4 THEN ''"
     " WHEN key$ = 1700 THEN '(' || (modifier$ - 4) / 65536 || ',' || (modifier$ - 4) % 65536 || "
     "')'"
     " ELSE '(' || modifier$ - 4 || ')' END"
     " FROM (SELECT oid, typspelling FROM pg_type) AS rows$ (key$, value$),"
     " (SELECT $2::integer) AS given$ (modifier$) WHERE key$ = $1)"},
    /* The casts of a number to these types. */
    {"regclass", 1, 1, LOOK_UP("name", "tenon_objects", "oid", "$1")},
    {"regtype", 1, 1, LOOK_UP("typspelling", "pg_type", "oid", "$1")},
    {"regnamespace", 1, 1, LOOK_UP("nspname", "pg_namespace", "oid", "$1")},
};

const char *pg_catalog_function(const char *name, int argument_count) {
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (FUNCTIONS[i].name[0] == name[0] && strcmp(FUNCTIONS[i].name, name) == 0 &&
            argument_count >= FUNCTIONS[i].least_arguments &&
            argument_count <= FUNCTIONS[i].most_arguments)
            return FUNCTIONS[i].sql;
    return NULL;
}
