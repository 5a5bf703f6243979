#include "boards/fields.h"

#include <stdlib.h>

static int word_position(const char *words, const char *word) {
    for (int position = 0; *words; position++) {
        size_t length = strcspn(words, " ");
        if (strlen(word) == length && memcmp(words, word, length) == 0) return position;
        words += length + (words[length] == ' ');
    }
    return -1;
}

static const char *list_words(Compiler *compiler, const char *words) {
    Parts list = parts(compiler, ", ");
    while (*words) {
        int length = (int)strcspn(words, " ");
        parts_add(&list, "%.*s", length, words);
        words += length + (words[length] == ' ');
    }
    return list.text;
}

Status fields_allow(Compiler *compiler, const json_t *object, const char *words, Error *err) {
    if (!json_is_object(object))
        return FAIL(err, STATE_BAD_ARGUMENT, "expected an object with the fields %s",
                    list_words(compiler, words));
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        if (word_position(words, key) >= 0) continue;
        error_fill(err, STATE_BAD_ARGUMENT, "there is no field \"%s\"", key);
        return FAIL_HINT(err, "The fields here are %s.", list_words(compiler, words));
    }
    return OK;
}

json_t *field_get(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

Status field_text(const json_t *object, const char *key, const char **out, Error *err) {
    const json_t *value = field_get(object, key);
    *out = json_string_value(value);
    return value && !*out ? FAIL(err, STATE_BAD_ARGUMENT, "\"%s\" must be a string", key) : OK;
}

Status field_required_text(const json_t *object, const char *key, const char **out, Error *err) {
    TRY(field_text(object, key, out, err));
    return *out && **out ? OK : FAIL(err, STATE_BAD_ARGUMENT, "\"%s\" is missing", key);
}

Status field_flag(const json_t *object, const char *key, bool *out, Error *err) {
    const json_t *value = field_get(object, key);
    *out = json_is_true(value);
    if (!value || json_is_boolean(value)) return OK;
    return FAIL(err, STATE_BAD_ARGUMENT, "\"%s\" must be true or false", key);
}

Status field_list(const json_t *object, const char *key, json_t **out, Error *err) {
    *out = field_get(object, key);
    if (!*out || json_is_array(*out)) return OK;
    return FAIL(err, STATE_BAD_ARGUMENT, "\"%s\" must be a list", key);
}

Status field_choice(Compiler *compiler, const json_t *object, const char *key, const char *words,
                    int *out, Error *err) {
    const char *word;
    TRY(field_text(object, key, &word, err));
    *out = word ? word_position(words, word) : 0;
    if (*out >= 0) return OK;
    return FAIL(err, STATE_BAD_ARGUMENT, "\"%s\" cannot be \"%s\"; it is one of %s", key, word,
                list_words(compiler, words));
}

Status field_column(Compiler *compiler, const json_t *object, const char *key, const Dataset *rows,
                    const char **out, Error *err) {
    const char *name;
    TRY(field_required_text(object, key, &name, err));
    return names_require(compiler, &rows->columns, name, rows->label, out, err);
}

Status field_columns(Compiler *compiler, const json_t *object, const char *key, const Dataset *rows,
                     Names *out, Error *err) {
    json_t *list;
    TRY(field_list(object, key, &list, err));
    *out = (Names){0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (!name) return FAIL(err, STATE_BAD_ARGUMENT, "\"%s\" must be a list of names", key);
        TRY(names_require(compiler, &rows->columns, name, rows->label, &name, err));
        TRY(LIST_PUSH(compiler->arena, *out, name, err));
    }
    return OK;
}

/* Fifteen digits give back any number written with that many, so 0.1 stays an exact 0.1. */
static const char *spell_real(Compiler *compiler, const json_t *value) {
    char digits[40];
    size_t length = 0;
    for (int precision = 15; precision <= 17; precision++) {
        length = json_dumpb(value, digits, sizeof digits,
                            JSON_ENCODE_ANY | JSON_REAL_PRECISION(precision));
        json_t *again = json_loadb(digits, length, JSON_DECODE_ANY, NULL);
        bool same = json_equal(value, again);
        json_decref(again);
        if (same) break;
    }
    return format_text(compiler, "%.*s", (int)length, digits);
}

Status json_literal(Compiler *compiler, const json_t *value, const char **out, Error *err) {
    if (json_is_string(value))
        *out = quote_text(compiler, json_string_value(value));
    else if (json_is_integer(value))
        *out = format_text(compiler, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        *out = spell_real(compiler, value);
    else if (json_is_boolean(value))
        *out = json_is_true(value) ? "true" : "false";
    else
        return FAIL(err, STATE_BAD_ARGUMENT, "a value must be a string, a number or a boolean");
    return OK;
}
