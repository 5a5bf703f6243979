/* statistics_view.c: user_tab_col_statistics. Names are in upper case, as Oracle stores them. */
#include "column/spelling.h"
#include "report/views.h"
#include "report/writer.h"

#include <math.h>
#include <utf8proc.h>

static const SystemColumn COLUMNS[] = {
    TEXT_COLUMN("table_name"),    TEXT_COLUMN("column_name"),   BIGINT_COLUMN("num_distinct"),
    TEXT_COLUMN("low_value"),     TEXT_COLUMN("high_value"),    {"density", {.id = TYPE_DOUBLE}},
    BIGINT_COLUMN("num_nulls"),   BIGINT_COLUMN("num_buckets"), TIME_COLUMN("last_analyzed"),
    BIGINT_COLUMN("sample_size"), BIGINT_COLUMN("avg_col_len"), TEXT_COLUMN("histogram")};

static void write_upper(Writer *text, const char *name) {
    for (utf8proc_int32_t code; *name;) {
        utf8proc_uint8_t bytes[4];
        utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)name, -1, &code);
        if (length < 1) return;
        name += length;
        write_text(text, "%.*s", (int)utf8proc_encode_char(utf8proc_toupper(code), bytes),
                   (const char *)bytes);
    }
}

static const char *histogram_kind(const ColumnStatistics *column) {
    if (column->frequent.count == 0 && column->bounds.count == 0) return "NONE";
    if ((uint64_t)column->frequent.count == column->distinct) return "FREQUENCY";
    uint64_t others = column->rows - column->nulls;
    for (int i = 0; i < column->frequent.count; i++) others -= column->frequent.items[i].rows;
    return others * HISTOGRAM_BUCKETS <= column->rows - column->nulls ? "TOP-FREQUENCY" : "HYBRID";
}

static Value spell_bound(Writer *text, Arena *arena, const ColumnStatistics *column, int at) {
    if (column->bounds.count == 0) return system_text(NULL);
    if (text->status == OK)
        text->status = spelling_append(text->out, &column->bounds.items[at], text->err);
    return system_text(writer_take(text, arena));
}

static Status add_entry(Writer *text, Arena *arena, const ColumnStatistics *entry, SystemRows *rows,
                        Error *err) {
    bool is_group = entry->columns.count > 1;
    write_upper(text, entry->table);
    const char *table = writer_take(text, arena);
    for (int i = 0; i < entry->columns.count; i++) {
        if (is_group) write_text(text, i ? ", " : "(");
        write_upper(text, entry->columns.items[i]);
    }
    if (is_group) write_text(text, ")");
    const char *name = writer_take(text, arena);
    Value low = spell_bound(text, arena, entry, 0),
          high = spell_bound(text, arena, entry, entry->bounds.count - 1);
    TRY(text->status);
    Value row[COUNT_OF(COLUMNS)] = {
        system_text(table),
        system_text(name),
        system_bigint((int64_t)entry->distinct),
        low,
        high,
        system_double(statistics_density(entry)),
        system_bigint((int64_t)entry->nulls),
        system_bigint(is_group ? 1 : (int64_t)MIN(MAX(entry->distinct, 1), HISTOGRAM_BUCKETS)),
        system_bigint(entry->analyzed_us),
        system_bigint((int64_t)(entry->rows - entry->nulls)),
        is_group ? value_null(type_of(TYPE_BIGINT))
                 : system_bigint((int64_t)ceil(entry->mean_bytes)),
        system_text(histogram_kind(entry))};
    return system_rows_add(rows, row, err);
}

static Status fill(void *context, Query *query, SystemRows *rows, Error *err) {
    const SessionHistory *session = context;
    const Snapshot *snapshot;
    Writer text = {.err = err};
    TRY(buffer_create(query->arena, &text.out, err));
    TRY(catalog_snapshot(session->catalog, &snapshot, err));
    for (int i = 0; i < directory_count(snapshot->directory); i++) {
        const Object *table = directory_at(snapshot->directory, i);
        TableStatistics entries;
        if (table->kind != OBJECT_TABLE || !object_is_visible(table, session->owner)) continue;
        TRY(statistics_find(catalog_statistics(session->catalog), query->arena, table, &entries,
                            err));
        for (int j = 0; j < entries.count; j++)
            TRY(add_entry(&text, query->arena, entries.items[j], rows, err));
    }
    return OK;
}

const SystemView COLUMN_STATISTICS_VIEW = {"user_tab_col_statistics", COLUMNS, COUNT_OF(COLUMNS),
                                           fill};
