#include "boards/compiler.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/suggest.h"
#include "sql/parser.h"

enum { LISTED_NAMES = 12 };

static void append(Parts *list, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int measured = vsnprintf(NULL, 0, format, again);
    va_end(again);
    const char *separator = list->count ? list->separator : "";
    size_t start = list->length + strlen(separator), end = start + (size_t)MAX(measured, 0);
    char *room = (char *)list->text;
    if (end >= list->capacity) {
        size_t capacity = MAX(end + 1, 2 * list->capacity);
        room = arena_bytes(list->compiler->arena, capacity);
        list->compiler->out_of_memory |= !room || measured < 0;
        if (!room) return;
        list->text = memcpy(room, list->text, list->length);
        list->capacity = capacity;
    }
    memcpy(room + list->length, separator, start - list->length);
    vsnprintf(room + start, end - start + 1, format, arguments);
    list->length = end;
    list->count++;
}

void parts_add(Parts *list, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(list, format, arguments);
    va_end(arguments);
}

const char *format_text(Compiler *compiler, const char *format, ...) {
    Parts one = parts(compiler, "");
    va_list arguments;
    va_start(arguments, format);
    append(&one, format, arguments);
    va_end(arguments);
    return one.text;
}

static const char *enclose(Compiler *compiler, const char *value, char mark) {
    char *quoted = arena_bytes(compiler->arena, 2 * strlen(value) + 3), *at = quoted;
    compiler->out_of_memory |= !quoted;
    if (!quoted) return "";
    *at++ = mark;
    for (; *value; value++) {
        if (*value == mark) *at++ = mark;
        *at++ = *value;
    }
    *at++ = mark;
    *at = '\0';
    return quoted;
}

static bool is_plain_word(const char *name) {
    if (name[0] < 'a' || name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")]) return false;
    for (size_t i = 0; sql_keyword(i); i++)
        if (strcasecmp(name, sql_keyword(i)) == 0) return false;
    return true;
}

const char *quote_name(Compiler *compiler, const char *name) {
    return is_plain_word(name) ? name : enclose(compiler, name, '"');
}

const char *quote_text(Compiler *compiler, const char *value) {
    return enclose(compiler, value, '\'');
}

const char *quote_column(Compiler *compiler, const char *table, const char *name) {
    const char *quoted = quote_name(compiler, name);
    return table ? format_text(compiler, "%s.%s", table, quoted) : quoted;
}

const char *aliased(Compiler *compiler, const char *expression, const char *name) {
    const char *quoted = quote_name(compiler, name);
    bool qualified = expression[0] && expression[1] == '.';
    if (strcmp(expression + (qualified ? 2 : 0), quoted) == 0) return expression;
    return format_text(compiler, "%s AS %s", expression, quoted);
}

const char *column_list(Compiler *compiler, const char *table, const Names *names) {
    Parts list = parts(compiler, ", ");
    for (int i = 0; i < names->count; i++)
        parts_add(&list, "%s", quote_column(compiler, table, names->items[i]));
    return list.text;
}

const char *compiler_define(Compiler *compiler, const char *label, const char *query) {
    const char *name = format_text(compiler, "%s_%d", label, compiler->definitions.count + 1);
    parts_add(&compiler->definitions, "%s AS (\n%s\n)", name, query);
    return name;
}

const char *dataset_from(Compiler *compiler, Dataset *rows) {
    if (!rows->from) rows->from = compiler_define(compiler, "step", rows->query);
    return rows->from;
}

const char *dataset_query(Compiler *compiler, const Dataset *rows) {
    return rows->from ? format_text(compiler, "SELECT *\nFROM %s", rows->from) : rows->query;
}

Status compiler_statement(Compiler *compiler, const char *query, const char **out, Error *err) {
    const Parts *definitions = &compiler->definitions;
    *out =
        definitions->count ? format_text(compiler, "WITH %s\n%s", definitions->text, query) : query;
    return compiler->out_of_memory ? FAIL_MEMORY(arena_memory(compiler->arena), err) : OK;
}

int names_find(const Names *names, const char *name) {
    int alike = -1, alike_count = 0;
    for (int i = 0; i < names->count; i++) {
        if (strcasecmp(names->items[i], name) != 0) continue;
        if (strcmp(names->items[i], name) == 0) return i;
        alike = i;
        alike_count++;
    }
    return alike_count == 1 ? alike : -1;
}

Status names_require(Compiler *compiler, const Names *names, const char *name, const char *where,
                     const char **out, Error *err) {
    int at = names_find(names, name);
    if (at >= 0) {
        *out = names->items[at];
        return OK;
    }
    error_fill(err, STATE_UNKNOWN_COLUMN, "there is no column \"%s\" in %s", name, where);
    Suggestion suggestion = {.typed = name};
    for (int i = 0; i < names->count; i++) suggestion_offer(&suggestion, names->items[i]);
    if (suggestion.nearest) return FAIL_HINT(err, "Did you mean \"%s\"?", suggestion.nearest);
    Names first = {names->items, MIN(names->count, LISTED_NAMES), 0};
    return FAIL_HINT(err, "Its columns are %s%s.", column_list(compiler, NULL, &first),
                     first.count < names->count ? " and more" : "");
}

bool names_contain(const Names *names, const char *name) {
    for (int i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0) return true;
    return false;
}

bool names_clash(const Names *names, const char *name) {
    for (int i = 0; i < names->count; i++)
        if (strcasecmp(names->items[i], name) == 0) return true;
    return false;
}

Status names_add_new(Compiler *compiler, Names *names, const char *name, Error *err) {
    if (!*name) return FAIL(err, STATE_BAD_ARGUMENT, "a column's name cannot be empty");
    if (names_clash(names, name))
        return FAIL(err, STATE_DUPLICATE_COLUMN, "there would be two columns named \"%s\"", name);
    return LIST_PUSH(compiler->arena, *names, name, err);
}

const char *names_unused(Compiler *compiler, const Names *names, const char *name) {
    while (!compiler->out_of_memory && names_clash(names, name))
        name = format_text(compiler, "%s_", name);
    return name;
}
