#include "sql/hints.h"

#include "sql/lexer.h"

enum { MAX_NESTING = 200 };

typedef struct {
    Arena *arena;
    const char *text;
    size_t length;
    Token token;
    int last_end; /* of the token before */
    bool malformed;
} HintReader;

static void advance(HintReader *reader) {
    reader->last_end = token_end(&reader->token);
    reader->token = lex_token(reader->text, reader->length, (size_t)reader->last_end);
}

static bool take_symbol(HintReader *reader, char symbol) {
    if (reader->token.kind != TOKEN_SYMBOL || reader->token.initial != symbol) return false;
    advance(reader);
    return true;
}

/* Leaves `*out` alone if there is no name. */
static Status take_name(HintReader *reader, const char **out, Error *err) {
    const Token *token = &reader->token;
    if (token->kind < TOKEN_WORD || token->kind > TOKEN_STRING) return OK;
    char *name;
    size_t length;
    Error ignored;
    TRY(ALLOC(reader->arena, name, (size_t)token->length + 1, err));
    if (token_decode(reader->text, token, name, &length, &ignored) != OK) return OK;
    name[length] = '\0';
    *out = name;
    advance(reader);
    return OK;
}

/* After the opening parenthesis, through the closing one. */
static Status read_arguments(HintReader *reader, int depth, AstHintArguments *out, Error *err) {
    reader->malformed |= depth > MAX_NESTING;
    while (!reader->malformed && !take_symbol(reader, ')')) {
        AstHintArgument argument = {0};
        if (take_symbol(reader, ',')) continue;
        if (take_symbol(reader, '(')) {
            TRY(read_arguments(reader, depth + 1, &argument.members, err));
        } else {
            TRY(take_name(reader, &argument.name, err));
            bool adjacent = argument.name == NULL || reader->token.position == reader->last_end;
            if (adjacent && take_symbol(reader, '@')) TRY(take_name(reader, &argument.block, err));
        }
        reader->malformed |= !argument.name && !argument.block && !argument.members.count;
        TRY(LIST_PUSH(reader->arena, *out, argument, err));
    }
    return OK;
}

static Status copy_on_one_line(Arena *arena, const char *text, size_t length, const char **out,
                               Error *err) {
    char *line;
    size_t kept = 0;
    TRY(ALLOC(arena, line, length + 1, err));
    for (size_t i = 0; i < length; i++) {
        bool blank = (unsigned char)text[i] <= ' ';
        if (!blank)
            line[kept++] = text[i];
        else if (i + 1 < length && (unsigned char)text[i + 1] > ' ')
            line[kept++] = ' ';
    }
    *out = line;
    return OK;
}

Status parse_hints(Arena *arena, const char *text, AstHints *out, Error *err) {
    HintReader reader = {arena, text, .length = strlen(text)};
    *out = (AstHints){0};
    for (advance(&reader); !reader.malformed && (size_t)reader.token.position < reader.length;) {
        if (take_symbol(&reader, ',')) continue;
        AstHint hint = {0};
        size_t start = (size_t)reader.token.position;
        if (reader.token.kind == TOKEN_WORD) TRY(take_name(&reader, &hint.name, err));
        reader.malformed = hint.name == NULL;
        if (hint.name && take_symbol(&reader, '('))
            TRY(read_arguments(&reader, 0, &hint.arguments, err));
        if (reader.malformed) hint.name = NULL;
        size_t end = reader.malformed ? reader.length : (size_t)reader.last_end;
        TRY(copy_on_one_line(arena, text + start, end - start, &hint.text, err));
        TRY(LIST_PUSH(arena, *out, hint, err));
    }
    return OK;
}
