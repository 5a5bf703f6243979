#include "expr/array_text.h"

#include <strings.h>

#include "column/spelling.h"
#include "column/spelling/cursor.h"

/* Writes the item, with a closing zero, at `*room` and moves that past it. */
static bool take_item(Cursor *cursor, char **room, const char **out) {
    char *start = *room, *to = start, *end = start;
    cursor_skip_spaces(cursor);
    bool is_quoted = cursor_take(cursor, '"'), is_plain = !is_quoted;
    while (!cursor_done(cursor) &&
           !(is_quoted ? *cursor->at == '"' : !!strchr("{},\"", *cursor->at))) {
        bool is_escaped = cursor_take(cursor, '\\');
        if (cursor_done(cursor)) return false;
        is_plain &= !is_escaped;
        *to++ = *cursor->at++;
        if (is_quoted || is_escaped || !is_space(to[-1])) end = to;
    }
    *end = '\0';
    *room = end + 1;
    *out = is_plain && strcasecmp(start, "NULL") == 0 ? NULL : start;
    if (is_quoted ? !cursor_take(cursor, '"') : end == start) return false;
    cursor_skip_spaces(cursor);
    return true;
}

Status array_text_split(Arena *arena, const Text *text, ArrayItems *out, Error *err) {
    Cursor cursor = cursor_trimmed(text_data(text), text->length);
    char *room = arena_bytes(arena, (size_t)text->length + 1);
    TRY(ARENA_CHECK(arena, room, err));
    *out = (ArrayItems){0};
    bool is_sound = cursor_take(&cursor, '{');
    cursor_skip_spaces(&cursor);
    while (is_sound && !cursor_take(&cursor, '}')) {
        const char *item = NULL;
        is_sound = (!out->count || cursor_take(&cursor, ',')) && take_item(&cursor, &room, &item);
        TRY(LIST_PUSH(arena, *out, item, err));
    }
    if (is_sound && cursor_done(&cursor)) return OK;
    return FAIL(err, STATE_BAD_TEXT, "malformed array literal: \"%.*s\"",
                spelling_quoted_length(text_data(text), text->length), text_data(text));
}
