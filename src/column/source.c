#include "column/source.h"

#include "column/nested_type.h"

Status source_describe(Arena *arena, Source *source, const Schema *schema, Error *err) {
    source->column_count = schema->count;
    TRY(ALLOC(arena, source->columns, (size_t)schema->count, err));
    for (int i = 0; i < schema->count; i++) {
        const Column *column = &schema->items[i];
        const char *name = arena_printf(arena, "%s", column->name ? column->name : "");
        TRY(ARENA_CHECK(arena, name, err));
        source->columns[i] =
            (SourceColumn){.name = name, .type = column->type, .facts = column->facts};
        TRY(type_keep(arena, &source->columns[i].type, err));
    }
    return OK;
}
