#include "column/schema.h"

int column_ids_find(const ColumnIds *ids, ColumnId id) {
    for (int i = 0; i < ids->count; i++)
        if (ids->items[i] == id) return i;
    return -1;
}

int schema_find(const Schema *schema, ColumnId id) {
    for (int i = 0; i < schema->count; i++)
        if (schema->items[i].id == id) return i;
    return -1;
}

ColumnFacts facts_union(ColumnFacts a, ColumnFacts b) {
    return (ColumnFacts){
        .never_null = a.never_null && b.never_null,
        .has_range = a.has_range && b.has_range,
        .min = MIN(a.min, b.min),
        .max = MAX(a.max, b.max),
        .origin = origin_union(a.origin, b.origin),
        .distinct = a.distinct > 0 && b.distinct > 0 ? a.distinct + b.distinct : 0,
        .text_bytes = MAX(a.text_bytes, b.text_bytes),
    };
}
