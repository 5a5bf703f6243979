#include "catalog/catalog.h"

#include <strings.h>

#include "base/suggest.h"
#include "catalog/series.h"
#include "column/spelling.h"
#include "store/table_source.h"

typedef struct {
    const SystemView *view;
    void *context;
} AddedView;

struct Catalog {
    Arena *arena;
    LIST(AddedView) views;
    Store *store;
    OwnerId owner;
    FileCache *files;
    /* Of the current statement. */
    Arena *holder;
    const Snapshot *snapshot; /* NULL until it is needed */
    const char *source_name;  /* NULL unless a source has been named */
    Source *named_source;
};

Status catalog_create(Arena *arena, Store *store, OwnerId owner, Catalog **out, Error *err) {
    TRY(ALLOC(arena, *out, 1, err));
    **out = (Catalog){.arena = arena, .store = store, .owner = owner};
    return file_cache_create(arena, &(*out)->files, err);
}

Status catalog_add_view(Catalog *catalog, const SystemView *view, void *context, Error *err) {
    return LIST_PUSH(catalog->arena, catalog->views, ((AddedView){view, context}), err);
}

static const AddedView *find_added_view(const Catalog *catalog, const char *name) {
    for (int i = 0; i < catalog->views.count; i++)
        if (strcasecmp(catalog->views.items[i].view->name, name) == 0)
            return &catalog->views.items[i];
    return NULL;
}

void catalog_begin_statement(Catalog *catalog, Arena *holder) {
    catalog->holder = holder;
    catalog->snapshot = NULL;
    catalog->source_name = NULL;
    file_cache_begin_statement(catalog->files);
}

Status catalog_snapshot(Catalog *catalog, const Snapshot **out, Error *err) {
    if (!catalog->snapshot)
        TRY(store_snapshot(catalog->store, catalog->holder, &catalog->snapshot, err));
    *out = catalog->snapshot;
    return OK;
}

void catalog_name_source(Catalog *catalog, const char *name, Source *source) {
    catalog->source_name = name;
    catalog->named_source = source;
}

FileCache *catalog_files(Catalog *catalog) { return catalog->files; }

Status catalog_find(Catalog *catalog, Query *query, const char *name, Relation *out, Error *err) {
    *out = (Relation){0};
    if (catalog->source_name && strcasecmp(name, catalog->source_name) == 0) {
        out->source = catalog->named_source;
        return OK;
    }
    const Snapshot *snapshot;
    const Object *object;
    TRY(catalog_snapshot(catalog, &snapshot, err));
    const AddedView *added = find_added_view(catalog, name);
    if (added && !directory_find(snapshot->directory, catalog->owner, name))
        return system_view_open(added->view, added->context, query, &out->source, err);
    if (directory_require(snapshot->directory, catalog->owner, name, OBJECT_TABLE, &object, err) !=
        OK) {
        if (err->hint[0]) return FAILED;
        return FAIL_HINT(err, "To read a file, put its path in single quotes: FROM 'data.csv'.");
    }
    if (object->kind == OBJECT_INDEX)
        return FAIL(err, STATE_WRONG_OBJECT, "\"%s\" is an index", object->name);
    if (object->kind == OBJECT_TABLE)
        return table_source_open(query->arena, snapshot, object, &out->source, err);
    out->view_sql = object->view.sql;
    out->view_column_names.items = object->view.column_names.items;
    out->view_column_names.count = object->view.column_names.count;
    return OK;
}

Status catalog_open_file_as(Catalog *catalog, Query *query, const char *path,
                            const FileOptions *options, Source **out, Error *err) {
    return file_cache_open(catalog->files, query, catalog->holder, path, options, out, err);
}

Status catalog_open_file(Catalog *catalog, Query *query, const char *path, Source **out,
                         Error *err) {
    return catalog_open_file_as(catalog, query, path, &(FileOptions){0}, out, err);
}

/* The argument as zero-terminated text. */
static Status spell_argument(Arena *arena, const char *function, const TableArgument *argument,
                             const char **out, Error *err) {
    if (argument->value.is_null)
        return FAIL(err, STATE_BAD_ARGUMENT, "the arguments of %s cannot be NULL", function);
    Buffer *text;
    TRY(buffer_create(arena, &text, err));
    TRY(spelling_append(text, &argument->value, err));
    TRY(buffer_append(text, "", 1, err));
    *out = text->data;
    return OK;
}

static Status read_file(Catalog *catalog, Query *query, const char *function, FileFormat format,
                        const TableArgument *arguments, int count, Source **out, Error *err) {
    for (int i = 0; i < MAX(count, 1); i++) {
        if (i < count && (i == 0) == (arguments[i].name == NULL)) continue;
        error_fill(err, STATE_UNKNOWN_FUNCTION, "%s takes a path, then options by name", function);
        return FAIL_HINT(err, "For example: read_csv('data.txt', delimiter => ';').");
    }
    const char *path;
    FileOptions options = {.format = format};
    TRY(spell_argument(query->arena, function, &arguments[0], &path, err));
    for (int i = 1; i < count; i++) {
        const char *value;
        TRY(spell_argument(query->arena, function, &arguments[i], &value, err));
        TRY(file_options_set(&options, FILE_READ, arguments[i].name, value, err));
    }
    return catalog_open_file_as(catalog, query, path, &options, out, err);
}

Status catalog_call(Catalog *catalog, Query *query, const char *name,
                    const TableArgument *arguments, int argument_count, Source **out, Error *err) {
    static const struct {
        const char *name;
        FileFormat format;
    } readers[] = {
        {"read_csv", FORMAT_CSV}, {"read_csv_auto", FORMAT_CSV}, {"read_parquet", FORMAT_PARQUET}};
    if (strcasecmp(name, SERIES_NAME) == 0)
        return series_open(query, arguments, argument_count, out, err);
    Suggestion suggestion = {.typed = name};
    suggestion_offer(&suggestion, SERIES_NAME);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (strcasecmp(name, readers[i].name) == 0)
            return read_file(catalog, query, readers[i].name, readers[i].format, arguments,
                             argument_count, out, err);
        suggestion_offer(&suggestion, readers[i].name);
    }
    error_fill(err, STATE_UNKNOWN_FUNCTION, "table function %s does not exist", name);
    return suggestion.nearest ? FAIL_HINT(err, "Did you mean \"%s\"?", suggestion.nearest) : FAILED;
}
