/* rows.h: the objects of a piece of JSON, a window at a time, as a list of fields for each key.
 *
 * Most objects have the same keys as the one before, so each key remembers the text that led to
 * the next value, such as `,"price":`, and one comparison takes the place of parsing and looking up
 * a key. The fields are in the form that CSV's decoder takes. One thread uses a parser. */
#pragma once
#include "base/byte_map.h"
#include "format/csv/decoder.h"
#include "format/json/pieces.h"
#include "format/json/syntax.h"

enum { JSON_MAX_KEYS = 10000 };

typedef enum {
    JSON_STRING = 1 << 0,
    JSON_NUMBER = 1 << 1,
    JSON_BOOLEAN = 1 << 2,
    JSON_NESTED = 1 << 3,
} JsonKind;

typedef struct JsonKey JsonKey;

/* What came next, the last time: the text up to a value, and its key. */
typedef struct {
    char text[64];
    uint32_t length;
    JsonKey *key; /* NULL if nothing is known */
} JsonGuess;

struct JsonKey {
    JsonGuess next;
    int number;           /* in the parser's `names` */
    uint64_t first_place; /* where the parser first met it */
    unsigned kinds;       /* of the values so far, NULL aside */
    /* The window's values: pairs of ends, after a first pair that stands for NULL. NULL if the key
     * is not wanted. */
    uint32_t *ends;
    uint32_t *rows; /* by row, where its pair is; NULL unless the key was asked for by name */
    uint32_t count;
    uint64_t last_row;
};

typedef enum {
    ARRAY_NONE,
    ARRAY_OPENED,
    ARRAY_AFTER_ROW,
    ARRAY_AFTER_COMMA,
    ARRAY_CLOSED
} JsonArrayState;

typedef struct {
    Query *query;
    Arena *arena;
    bool wants_all_keys;
    ByteMap names;
    LIST(JsonKey *) keys;
    JsonKey **filled; /* those with values in the window */
    int filled_count;
    JsonGuess first;

    const JsonPiece *piece;
    Buffer *bytes, *name;
    uint64_t origin, place; /* added to a position: the offset in the file; one among all files */
    CsvFieldOrigin field_origin;
    JsonSyntax syntax;
    const char *at;
    JsonArrayState array_state;
    uint64_t row, window_row; /* counted over all pieces, from 1 */
} JsonParser;

/* Unless it wants all keys, it wants those asked for by json_parser_want. */
MUST_CHECK Status json_parser_create(Query *query, Arena *arena, bool wants_all_keys,
                                     JsonParser **out, Error *err);
MUST_CHECK Status json_parser_want(JsonParser *parser, ByteKey name, JsonKey **out, Error *err);

/* `place` orders the piece's file among others: it is more than any byte's before it. */
MUST_CHECK Status json_parser_load(JsonParser *parser, const JsonPiece *piece, uint64_t place,
                                   Error *err);
/* Parses the next window; it has no rows at the piece's end. A fault names its line. */
MUST_CHECK Status json_parser_advance(JsonParser *parser, uint32_t *row_count, Error *err);

/* `pairs` are items of `key->rows`, or else 2, 4, 6 and so on for each of its values. */
static inline CsvFields json_key_fields(const JsonParser *parser, const JsonKey *key,
                                        const uint32_t *pairs, uint32_t count) {
    return (CsvFields){parser->bytes->data, key->ends, pairs, count, '"'};
}
