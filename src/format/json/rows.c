#include "format/json/rows.h"

#include "kernel/utf8_kernels.h"

Status json_parser_create(Query *query, Arena *arena, bool wants_all_keys, JsonParser **out,
                          Error *err) {
    JsonParser *parser;
    TRY(ALLOC(arena, parser, 1, err));
    *parser = (JsonParser){.query = query,
                           .arena = arena,
                           .wants_all_keys = wants_all_keys,
                           .names = {.arena = arena, .seed = query->seed}};
    *out = parser;
    TRY(ALLOC(arena, parser->filled, JSON_MAX_KEYS, err));
    TRY(buffer_create(arena, &parser->name, err));
    return buffer_create(arena, &parser->bytes, err);
}

static Status create_ends(JsonParser *parser, JsonKey *key, Error *err) {
    TRY(ALLOC(parser->arena, key->ends, 2 * (BATCH_ROWS + 1), err));
    key->ends[1] = 1; /* an empty field, among the zeros at the front */
    return OK;
}

static Status find_key(JsonParser *parser, const char *name, size_t length, uint64_t place,
                       JsonKey **out, Error *err) {
    int number;
    TRY(byte_map_add(&parser->names, name, length, &number, err));
    if (number == parser->keys.count) {
        if (number == JSON_MAX_KEYS)
            return FAIL(err, STATE_LIMIT, "the objects have more than %d different keys",
                        JSON_MAX_KEYS);
        JsonKey *key;
        TRY(ALLOC(parser->arena, key, 1, err));
        *key = (JsonKey){.number = number, .first_place = place};
        if (parser->wants_all_keys) TRY(create_ends(parser, key, err));
        TRY(LIST_PUSH(parser->arena, parser->keys, key, err));
    }
    *out = parser->keys.items[number];
    return OK;
}

Status json_parser_want(JsonParser *parser, ByteKey name, JsonKey **out, Error *err) {
    TRY(find_key(parser, name.bytes, name.length, 0, out, err));
    if ((*out)->rows) return OK;
    TRY(ALLOC_BATCH(parser->arena, (*out)->rows, err));
    return create_ends(parser, *out, err);
}

static uint32_t position_of(const JsonParser *parser, const char *at) {
    return (uint32_t)(at - parser->bytes->data);
}

static Status fail_at(const JsonParser *parser, const char *at, Error *err) {
    return input_file_fail_at(parser->piece->file, parser->origin + position_of(parser, at), err);
}

static Status fail_syntax(const JsonParser *parser, Error *err) {
    const char *at = parser->syntax.fault_at;
    bool is_at_end = position_of(parser, at) == parser->bytes->length;
    if (is_at_end && parser->piece->is_last)
        error_fill(err, STATE_BAD_FILE_FORMAT, "the JSON is cut short: %s", parser->syntax.fault);
    else if (*at == '\n' && parser->syntax.is_one_line)
        error_fill(err, STATE_BAD_FILE_FORMAT, "the line ends inside an object: %s",
                   parser->syntax.fault);
    else
        error_fill(err, STATE_BAD_FILE_FORMAT, "bad JSON: %s", parser->syntax.fault);
    return fail_at(parser, at, err);
}

static Status fail_with(JsonParser *parser, const char *at, const char *fault, Error *err) {
    json_fail(&parser->syntax, at, fault);
    return fail_syntax(parser, err);
}

Status json_parser_load(JsonParser *parser, const JsonPiece *piece, uint64_t place, Error *err) {
    size_t start, fault;
    TRY(json_piece_load(piece, parser->bytes, &parser->origin, &start, err));
    parser->piece = piece;
    parser->place = place + parser->origin;
    parser->field_origin = (CsvFieldOrigin){.file = piece->file};
    parser->syntax = (JsonSyntax){.is_one_line = piece->shape == JSON_LINES};
    parser->at = parser->bytes->data + start;
    parser->array_state = piece->shape != JSON_ARRAY ? ARRAY_NONE
                          : piece->is_first          ? ARRAY_OPENED
                                                     : ARRAY_AFTER_COMMA;
    if (utf8_kernels(parser->query->isa)
            ->validate(parser->at, parser->bytes->length - start, &fault))
        return OK;
    error_fill(err, STATE_BAD_ENCODING, "the text is not valid UTF-8");
    error_fill_hint(err, "Give read_json the file's encoding, such as encoding => 'utf-16'.");
    return fail_at(parser, parser->at + fault, err);
}

static ALWAYS_INLINE bool guess_holds(const JsonGuess *guess, const char *at) {
    for (uint32_t done = 0; guess->key; done += sizeof(ByteVector)) {
        uint64_t equal =
            byte_vector_match(byte_vector_load(at + done), byte_vector_load(guess->text + done));
        uint32_t run = (uint32_t)__builtin_ctzll(~equal | UINT64_C(1) << 63);
        if (done + run >= guess->length) return (uint8_t)at[guess->length] > ' ';
        if (run < sizeof(ByteVector)) break;
    }
    return false;
}

/* Goes from a `{`, or the end of a value, to the next value; or past the `}`, giving no key. */
static Status parse_key(JsonParser *parser, JsonGuess *guess, const char **at, JsonKey **key,
                        Error *err) {
    JsonSyntax *syntax = &parser->syntax;
    bool is_first = guess == &parser->first;
    const char *start = *at, *next = json_skip_spaces(syntax, start + is_first);
    if (*next == '}') {
        *at = next + 1;
        *key = NULL;
        return OK;
    }
    if (!is_first && *next != ',') return fail_with(parser, next, "expected ',' or '}'", err);
    Cursor name;
    if (!(*at = json_skip_key(syntax, json_skip_spaces(syntax, next + !is_first), &name)))
        return fail_syntax(parser, err);
    TRY(buffer_reserve(parser->name, cursor_length(name), err));
    if (find_key(parser, parser->name->data, json_unescape(name, parser->name->data),
                 parser->place + position_of(parser, start), key, err) != OK)
        return fail_at(parser, start, err);
    size_t length = (size_t)(*at - start);
    guess->key = length < sizeof guess->text ? *key : NULL;
    guess->length = (uint32_t)length;
    if (guess->key) memcpy(guess->text, start, length);
    return OK;
}

/* Steps over a value. Its kind is 0 for null. */
static ALWAYS_INLINE const char *skip_value(JsonSyntax *syntax, const char *at, unsigned *kind) {
    if (*at == '"') {
        *kind = JSON_STRING;
        return json_skip_string(syntax, at);
    }
    *kind = JSON_NUMBER;
    if (is_digit(*at) || *at == '-') return json_skip_number(syntax, at);
    if (memcmp(at, "null", 4) == 0) {
        *kind = 0;
        return at + 4;
    }
    if (memcmp(at, "true", 4) == 0 || memcmp(at, "false", 5) == 0) {
        *kind = JSON_BOOLEAN;
        return at + 4 + (*at == 'f');
    }
    if (*at == '{' || *at == '[') *kind = JSON_NESTED;
    return json_skip_value(syntax, at, 1);
}

/* If an object has a key twice, the last value stands. */
static ALWAYS_INLINE void keep_value(JsonParser *parser, JsonKey *key, Cursor value,
                                     unsigned kind) {
    if (key->count == 0) parser->filled[parser->filled_count++] = key;
    key->count += key->last_row != parser->row;
    key->last_row = parser->row;
    key->kinds |= kind;
    uint32_t pair = 2 * key->count;
    key->ends[pair] = kind ? position_of(parser, value.at) - 1 : 0;
    key->ends[pair + 1] = kind ? position_of(parser, value.end) : 1;
    if (key->rows) key->rows[parser->row - parser->window_row] = pair;
}

static Status parse_object(JsonParser *parser, Error *err) {
    const char *at = parser->at;
    for (JsonGuess *guess = &parser->first;;) {
        JsonKey *key = guess->key;
        if (guess_holds(guess, at)) {
            at += guess->length;
        } else if (*at == '}') {
            at++;
            break;
        } else {
            const char *moved = at;
            JsonKey *found;
            TRY(parse_key(parser, guess, &moved, &found, err));
            at = moved;
            if (!(key = found)) break;
        }
        unsigned kind;
        const char *end = skip_value(&parser->syntax, at, &kind);
        if (!end) return fail_syntax(parser, err);
        if (key->ends) keep_value(parser, key, (Cursor){at, end}, kind);
        at = end;
        guess = &key->next;
    }
    parser->at = at;
    return OK;
}

/* Steps over what lies between rows, to an object or the piece's end. */
static Status find_object(JsonParser *parser, bool *is_found, Error *err) {
    const char *end = parser->bytes->data + parser->bytes->length;
    for (;; parser->at++) {
        const char *at = parser->at = json_skip_spaces(&(JsonSyntax){0}, parser->at);
        JsonArrayState state = parser->array_state;
        *is_found = *at == '{' && state != ARRAY_AFTER_ROW && state != ARRAY_CLOSED;
        if (*is_found && state != ARRAY_NONE) parser->array_state = ARRAY_AFTER_ROW;
        bool may_end =
            state == ARRAY_NONE ||
            (parser->piece->is_last ? state == ARRAY_CLOSED
                                    : state == ARRAY_AFTER_COMMA || state == ARRAY_OPENED);
        if (*is_found || (at == end && may_end)) return OK;
        if (*at == ',' && state == ARRAY_AFTER_ROW)
            parser->array_state = ARRAY_AFTER_COMMA;
        else if (*at == ']' && (state == ARRAY_AFTER_ROW || state == ARRAY_OPENED))
            parser->array_state = ARRAY_CLOSED;
        else
            return fail_with(parser, at,
                             state == ARRAY_CLOSED ? "more text follows the array"
                             : state == ARRAY_AFTER_ROW
                                 ? "expected ',' or ']'"
                                 : "expected an object, which each row must be",
                             err);
    }
}

Status json_parser_advance(JsonParser *parser, uint32_t *row_count, Error *err) {
    for (int i = 0; i < parser->filled_count; i++) {
        JsonKey *key = parser->filled[i];
        key->count = 0;
        if (key->rows)
            memset(key->rows, 0, (parser->row + 1 - parser->window_row) * sizeof *key->rows);
    }
    parser->filled_count = 0;
    parser->window_row = parser->row + 1;
    for (*row_count = 0; *row_count < parser->query->batch_rows; ++*row_count) {
        bool is_found;
        TRY(find_object(parser, &is_found, err));
        if (!is_found) break;
        parser->row++;
        TRY(parse_object(parser, err));
    }
    return OK;
}
