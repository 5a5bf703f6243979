#include "store/index.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "column/spelling.h"
#include "store/record.h"

enum { HASH_BYTES = 8, KEPT_BYTES = KEY_MAX_BYTES - HASH_BYTES - ROW_ID_BYTES };
enum { MARK_VALUE = 1, MARK_NULL = 2 };

static void put_signed(Buffer *out, Int128 number, size_t bytes) {
    UInt128 biased = (UInt128)number ^ (UInt128)1 << (8 * bytes - 1);
    while (bytes--) out->data[out->length++] = (char)(biased >> (8 * bytes));
}

/* An integer that orders as the double does in SQL. */
static int64_t double_rank(double real) {
    if (isnan(real)) return INT64_MAX;
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

/* Two zeros end the text, and a zero in it is followed by 255, so no key starts another. */
static void put_text(Buffer *out, const Text *text) {
    const char *bytes = text_data(text);
    for (uint32_t i = 0; i < text->length; i++) {
        out->data[out->length++] = bytes[i];
        if (!bytes[i]) out->data[out->length++] = (char)0xFF;
    }
    out->data[out->length++] = 0;
    out->data[out->length++] = 0;
}

static Status put_value(Buffer *out, const Value *value, Error *err) {
    Storage storage = type_storage(value->type);
    size_t most_bytes = storage == STORAGE_TEXT ? 2 * (size_t)value->as.text.length + 2 : 16;
    TRY(buffer_reserve(out, 1 + most_bytes, err));
    out->data[out->length++] = value->is_null ? MARK_NULL : MARK_VALUE;
    if (value->is_null) return OK;
    switch (storage) {
    case STORAGE_TEXT: put_text(out, &value->as.text); break;
    case STORAGE_DOUBLE: put_signed(out, double_rank(value->as.real), sizeof(int64_t)); break;
    case STORAGE_INTERVAL: put_signed(out, interval_span(value->as.interval), 16); break;
    default: put_signed(out, value_to_integer(value), type_width(value->type)); break;
    }
    return OK;
}

static Status make_entry(Arena *arena, const Table *table, const Index *index, const Entry *row,
                         Buffer *values, Entry *out, Error *err) {
    values->length = 0;
    for (int i = 0; i < index->columns.count; i++) {
        Value value = record_value(table, row->value, index->columns.items[i]);
        TRY(put_value(values, &value, err));
    }
    size_t kept = MIN(values->length, (size_t)KEPT_BYTES), rest = values->length - kept;
    if (rest > TEXT_MAX_BYTES) return FAIL(err, STATE_LIMIT, "an index key would be over 1 GiB");
    size_t key_length = kept + (rest ? HASH_BYTES : 0) + ROW_ID_BYTES;
    char *key = arena_bytes(arena, key_length + rest);
    TRY(ARENA_CHECK(arena, key, err));
    memcpy(key, values->data, kept);
    if (rest) key_put_number(key + kept, XXH3_64bits(values->data + kept, rest));
    memcpy(key + key_length - ROW_ID_BYTES, row->key, ROW_ID_BYTES);
    memcpy(key + key_length, values->data + kept, rest);
    *out = (Entry){key, key + key_length, (uint32_t)key_length, (uint32_t)rest};
    return OK;
}

/* Whether the keys agree up to the row id. Entries that do are neighbours. */
static bool same_place(const Entry *a, const Entry *b) {
    return a->key_length == b->key_length &&
           memcmp(a->key, b->key, a->key_length - ROW_ID_BYTES) == 0;
}

static bool same_rest(const Entry *a, const Entry *b) {
    return a->value_length == b->value_length && memcmp(a->value, b->value, a->value_length) == 0;
}

/* Whether entry `at` repeats an earlier one, or one in the file. */
static Status find_repeat(TreeCursor *stored, Entries entries, size_t at, bool *found, Error *err) {
    const Entry *entry = &entries.items[at];
    *found = true;
    for (size_t i = at; i > 0 && same_place(&entries.items[i - 1], entry); i--)
        if (same_rest(&entries.items[i - 1], entry)) return OK;
    Entry other;
    TRY(tree_cursor_seek(stored, entry->key, entry->key_length - ROW_ID_BYTES, &other, err));
    while (other.key && same_place(&other, entry)) {
        if (same_rest(&other, entry)) return OK;
        TRY(tree_cursor_next(stored, &other, err));
    }
    *found = false;
    return OK;
}

static const char *record_of(const Entry *index_entry, Entries rows) {
    Entry wanted = {.key = index_entry->key + index_entry->key_length - ROW_ID_BYTES,
                    .key_length = ROW_ID_BYTES};
    const Entry *row = bsearch(&wanted, rows.items, rows.count, sizeof wanted, entry_compare);
    assert(row);
    return row->value;
}

static bool key_has_null(const Table *table, const Index *index, const char *record) {
    for (int i = 0; i < index->columns.count; i++)
        if (record_is_null(table, record, index->columns.items[i])) return true;
    return false;
}

static Status fail_repeat(Arena *arena, const Table *table, const Object *index, const char *record,
                          Error *err) {
    Buffer *names, *values;
    TRY(buffer_create(arena, &names, err));
    TRY(buffer_create(arena, &values, err));
    for (int i = 0; i < index->index.columns.count; i++) {
        int column = index->index.columns.items[i];
        Value value = record_value(table, record, column);
        TRY(value_keep(arena, &value, err));
        TRY(buffer_printf(names, err, "%s%s", i ? ", " : "", table->columns.items[column].name));
        if (i) TRY(buffer_printf(values, err, ", "));
        TRY(spelling_append(values, &value, err));
    }
    TRY(buffer_printf(values, err, ")"));
    return FAIL(err, STATE_UNIQUE,
                "duplicate key value violates unique constraint \"%s\": (%s)=(%s", index->name,
                names->data, values->data);
}

static Status check_unique(Transaction *transaction, const Table *table, const Object *index,
                           Entries rows, Entries entries, Error *err) {
    Query *query = transaction->query;
    TreeCursor *stored;
    TRY(tree_cursor_open(query->arena, transaction->state.trees, index->tree, &stored, err));
    for (size_t i = 0; i < entries.count; i++) {
        if (i % BATCH_ROWS == 0) TRY(query_check_running(query, err));
        bool repeated;
        TRY(find_repeat(stored, entries, i, &repeated, err));
        if (!repeated) continue;
        const char *record = record_of(&entries.items[i], rows);
        if (!key_has_null(table, &index->index, record))
            return fail_repeat(query->arena, table, index, record, err);
    }
    return OK;
}

Status index_add_rows(Transaction *transaction, const Object *table, const Object *index,
                      Entries rows, Error *err) {
    if (!rows.count) return OK;
    Query *query = transaction->query;
    Entries entries = {.count = rows.count};
    Buffer *values;
    TRY(ALLOC(query->arena, entries.items, rows.count, err));
    TRY(buffer_create(query->arena, &values, err));
    bool sorted = true;
    for (size_t i = 0; i < rows.count; i++) {
        if (i % BATCH_ROWS == 0) TRY(query_check_running(query, err));
        Entry *entry = &entries.items[i];
        TRY(make_entry(query->arena, &table->table, &index->index, &rows.items[i], values, entry,
                       err));
        sorted = sorted && (i == 0 || entry_compare(entry - 1, entry) < 0);
    }
    if (!sorted) qsort(entries.items, entries.count, sizeof(Entry), entry_compare);
    if (index->index.unique)
        TRY(check_unique(transaction, &table->table, index, rows, entries, err));
    return transaction_write(transaction, (WriteRun){index->tree, RUN_PUT, entries}, err);
}
