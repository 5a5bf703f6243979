#include "column/json_spelling.h"

#include <math.h>

#include "column/nested_value.h"
#include "column/spelling.h"

static Status append_escape(Buffer *out, char byte, Error *err) {
    static const char plain[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *known = memchr(plain, byte, sizeof plain - 1);
    return known ? buffer_append(out, (char[]){'\\', letters[known - plain]}, 2, err)
                 : buffer_printf(out, err, "\\u%04x", byte);
}

Status json_append_string(Buffer *out, const char *text, size_t length, Error *err) {
    TRY(buffer_append(out, "\"", 1, err));
    size_t start = 0;
    for (size_t i = 0; i < length; i++) {
        if (LIKELY((uint8_t)text[i] >= ' ' && text[i] != '"' && text[i] != '\\')) continue;
        TRY(buffer_append(out, text + start, i - start, err));
        TRY(append_escape(out, text[i], err));
        start = i + 1;
    }
    TRY(buffer_append(out, text + start, length - start, err));
    return buffer_append(out, "\"", 1, err);
}

static Status append_flat(Buffer *out, const Value *value, Error *err) {
    Type type = value->type;
    if (type.id == TYPE_TEXT)
        return json_append_string(out, text_data(&value->as.text), value->as.text.length, err);
    bool bare = type_is_float(type) ? isfinite(value->as.real)
                                    : type.id == TYPE_BOOLEAN || type_is_number(type);
    if (bare) return spelling_append(out, value, err);
    /* Of these spellings only that of bytes needs an escape: it starts with a backslash. */
    TRY(buffer_append(out, "\"\\", type.id == TYPE_BYTES ? 2 : 1, err));
    TRY(spelling_append(out, value, err));
    return buffer_append(out, "\"", 1, err);
}

static Status append_tree(Buffer *out, const NestedType *tree, NestedCursor *in, Error *err);

/* `mark` is the member's, already taken. */
static Status append_member(Buffer *out, Type type, NestedMark mark, NestedCursor *in, Error *err) {
    if (mark == MARK_NULL) return buffer_append(out, "null", 4, err);
    if (type.nested) return append_tree(out, type.nested, in, err);
    Value value = {.type = type};
    TRY(nested_take_leaf(in, type_storage(type), &value.as, err));
    return append_flat(out, &value, err);
}

static Status append_entry(Buffer *out, const NestedType *entry, NestedCursor *in, Error *err) {
    size_t start = out->length;
    TRY(append_member(out, nested_member(entry, 0).type, nested_take_mark(in), in, err));
    if (out->data[start] != '"') {
        size_t length = out->length - start;
        const char *key = arena_string(in->arena, out->data + start, length);
        TRY(ARENA_CHECK(in->arena, key, err));
        out->length = start;
        TRY(json_append_string(out, key, length, err));
    }
    TRY(buffer_append(out, ":", 1, err));
    return append_member(out, nested_member(entry, 1).type, nested_take_mark(in), in, err);
}

static Status append_fields(Buffer *out, const NestedType *tree, NestedCursor *in, Error *err) {
    for (int i = 0; i < tree->member_count; i++) {
        NestedMember member = nested_member(tree, i);
        if (i) TRY(buffer_append(out, ",", 1, err));
        TRY(json_append_string(out, member.name, strlen(member.name), err));
        TRY(buffer_append(out, ":", 1, err));
        TRY(append_member(out, member.type, nested_take_mark(in), in, err));
    }
    return OK;
}

static Status append_elements(Buffer *out, const NestedType *tree, NestedCursor *in, Error *err) {
    Type element = nested_member(tree, 0).type;
    size_t start = out->length;
    for (NestedMark mark; (mark = nested_take_mark(in)) != MARK_END;) {
        if (out->length > start) TRY(buffer_append(out, ",", 1, err));
        TRY(tree->kind == NESTED_MAP ? append_entry(out, element.nested, in, err)
                                     : append_member(out, element, mark, in, err));
    }
    return OK;
}

static Status append_tree(Buffer *out, const NestedType *tree, NestedCursor *in, Error *err) {
    const char *brackets = tree->kind == NESTED_LIST ? "[]" : "{}";
    TRY(buffer_append(out, brackets, 1, err));
    TRY((tree->kind == NESTED_STRUCT ? append_fields : append_elements)(out, tree, in, err));
    return buffer_append(out, brackets + 1, 1, err);
}

Status json_append_value(Buffer *out, const Value *value, Error *err) {
    if (value->is_null) return buffer_append(out, "null", 4, err);
    if (!value->type.nested) return append_flat(out, value, err);
    Arena *scratch;
    TRY(arena_create(out->memory, &scratch, err));
    NestedCursor in = nested_cursor(&value->as.text, scratch);
    Status status = append_tree(out, value->type.nested, &in, err);
    arena_destroy(scratch);
    return status;
}
