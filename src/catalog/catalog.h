/* catalog.h: from the names in a FROM clause to sources and views.
 *
 * A Catalog is one connection's view of the database. Names ignore case. Sources that it gives
 * live at least as long as the query's arena. */
#pragma once
#include "catalog/file_cache.h"
#include "catalog/system_view.h"
#include "store/store.h"

typedef struct Catalog Catalog;

/* The catalog lives in `arena`. It sees the shared objects of `store`, and those of `owner`. */
MUST_CHECK Status catalog_create(Arena *arena, Store *store, OwnerId owner, Catalog **out,
                                 Error *err);

/* Makes a view known to this catalog, unless a table has its name. Both `view` and `context`, which
 * its `fill` is given, must outlive the catalog. */
MUST_CHECK Status catalog_add_view(Catalog *catalog, const SystemView *view, void *context,
                                   Error *err);

/* Starts a statement. Until the next one starts, all look-ups see one snapshot of the tables and
 * one version of each file, which `holder` keeps alive. It must outlive the query's arena. */
void catalog_begin_statement(Catalog *catalog, Arena *holder);
/* The statement's snapshot. */
MUST_CHECK Status catalog_snapshot(Catalog *catalog, const Snapshot **out, Error *err);
/* For the rest of the statement, `name` means `source`, whatever else has that name. */
void catalog_name_source(Catalog *catalog, const char *name, Source *source);
FileCache *catalog_files(Catalog *catalog);

/* Either a source or a view. */
typedef struct {
    Source *source;
    const char *view_sql;                 /* the view's query */
    LIST(const char *) view_column_names; /* perhaps fewer than the query has */
} Relation;

/* An unknown name is an error that suggests the nearest. */
MUST_CHECK Status catalog_find(Catalog *catalog, Query *query, const char *name, Relation *out,
                               Error *err);

/* `FROM 'path'`. Opening an unchanged file again gives the same source, with what is settled. */
MUST_CHECK Status catalog_open_file(Catalog *catalog, Query *query, const char *path, Source **out,
                                    Error *err);

/* The same, with the format and its options stated. */
MUST_CHECK Status catalog_open_file_as(Catalog *catalog, Query *query, const char *path,
                                       const FileOptions *options, Source **out, Error *err);

typedef struct {
    const char *name; /* of `name => value`; NULL by position */
    Value value;
} TableArgument;

/* `FROM name(arguments)`, such as generate_series, read_csv and read_parquet. */
MUST_CHECK Status catalog_call(Catalog *catalog, Query *query, const char *name,
                               const TableArgument *arguments, int argument_count, Source **out,
                               Error *err);
