#include "store/summary.h"

#include "column/numeric.h"
#include "store/record.h"

static size_t summary_bytes(const Table *table) {
    return sizeof(Summary) + (size_t)table->columns.count * sizeof(ColumnSummary);
}

Status summary_read(Arena *arena, const Snapshot *snapshot, const Object *table, Summary **out,
                    Error *err) {
    *out = arena_alloc(arena, 1, summary_bytes(&table->table));
    TRY(ARENA_CHECK(arena, *out, err));
    char key[sizeof(TreeId)];
    key_put_number(key, table->tree);
    TreeCursor *cursor;
    Entry entry;
    TRY(tree_cursor_open(arena, snapshot->trees, SUMMARY_TREE, &cursor, err));
    TRY(tree_cursor_seek(cursor, key, sizeof key, &entry, err));
    if (entry.key && key_number(entry.key) == table->tree) {
        assert(entry.value_length == summary_bytes(&table->table));
        memcpy(*out, entry.value, entry.value_length);
    }
    return OK;
}

/* A NULL `summary` deletes. */
static Status change_summary(Transaction *transaction, const Object *table, const Summary *summary,
                             Error *err) {
    Arena *arena = transaction->query->arena;
    Entry *entry;
    char *key;
    TRY(ALLOC(arena, entry, 1, err));
    TRY(ALLOC(arena, key, sizeof(TreeId), err));
    key_put_number(key, table->tree);
    uint32_t length = summary ? (uint32_t)summary_bytes(&table->table) : 0;
    *entry = (Entry){key, (const char *)summary, sizeof(TreeId), length};
    WriteRun run = {SUMMARY_TREE, summary ? RUN_PUT : RUN_DELETE, {entry, 1}};
    return transaction_write(transaction, run, err);
}

Status summary_write(Transaction *transaction, const Object *table, const Summary *summary,
                     Error *err) {
    return change_summary(transaction, table, summary, err);
}

Status summary_drop(Transaction *transaction, const Object *table, Error *err) {
    return change_summary(transaction, table, NULL, err);
}

static bool has_range(Storage storage) {
    return storage == STORAGE_INT32 || storage == STORAGE_INT64;
}

static void add_value(ColumnSummary *summary, const Value *value) {
    if (value->is_null) return;
    Storage storage = type_storage(value->type);
    if (storage == STORAGE_TEXT) summary->text_bytes += value->as.text.length;
    if (has_range(storage)) {
        int64_t number = storage == STORAGE_INT32 ? value->as.int32 : value->as.int64;
        summary->min = summary->value_count ? MIN(summary->min, number) : number;
        summary->max = summary->value_count ? MAX(summary->max, number) : number;
    }
    summary->value_count++;
}

void summary_add_rows(Summary *summary, const Table *table, Entries rows) {
    summary->row_count += rows.count;
    for (size_t row = 0; row < rows.count; row++) {
        for (int column = 0; column < table->columns.count; column++) {
            Value value = record_value(table, rows.items[row].value, column);
            ColumnSummary *known = &summary->columns[column];
            add_value(known, &value);
            while (table->columns.items[column].free_scale && !value.is_null &&
                   value.as.int128 % numeric_power(FREE_SCALE - (int)known->scale) != 0)
                known->scale++;
        }
    }
}

ColumnFacts summary_facts(const Summary *summary, const Table *table, int column) {
    const ColumnSummary *known = &summary->columns[column];
    ColumnFacts facts = {.never_null = known->value_count == summary->row_count};
    if (!known->value_count) return facts;
    facts.has_range = has_range(type_storage(table->columns.items[column].type));
    facts.min = known->min;
    facts.max = known->max;
    facts.text_bytes = (double)known->text_bytes / (double)known->value_count;
    return facts;
}
