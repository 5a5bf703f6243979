/* pieces.h: cuts JSON files into pieces of whole objects, for workers to read.
 *
 * A file with an object on each line is cut anywhere, since a line end shows where an object
 * starts. An array, or objects spread over lines, take one pass over brackets and quotes. */
#pragma once
#include "format/input_file.h"

enum { JSON_MAX_RECORD_BYTES = 256 << 20, JSON_FRONT_BYTES = 64 };

typedef enum { JSON_LINES, JSON_SEQUENCE, JSON_ARRAY } JsonShape;

/* Of lines, it holds those that start between the two offsets; otherwise exactly those bytes. */
typedef struct {
    const InputFile *file;
    JsonShape shape;
    uint64_t from, limit;
    bool is_first, is_last; /* in its file */
} JsonPiece;
typedef LIST(JsonPiece) JsonPieces;

/* A file of nothing but spaces has no pieces. `scratch` is a buffer to read into. */
MUST_CHECK Status json_cut_file(Query *query, Arena *arena, const InputFile *file,
                                size_t piece_bytes, Buffer *scratch, JsonPieces *out, Error *err);

/* Reads the piece's text into `bytes`, where it lies from `*start` to the end, with zeros after
 * it, and JSON_FRONT_BYTES of them at the very front. Added to a position, wrapping, `*origin`
 * gives the offset in the file. */
MUST_CHECK Status json_piece_load(const JsonPiece *piece, Buffer *bytes, uint64_t *origin,
                                  size_t *start, Error *err);
