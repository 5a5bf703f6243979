#include "format/json/pieces.h"

#include "format/csv/dialect.h"
#include "kernel/byte_vector.h"

enum { FIRST_BLOCK_BYTES = 2 << 10, MAX_BLOCK_BYTES = 256 << 10, OVERLAP_BYTES = 1 << 10 };

static Status fail_long_record(const InputFile *file, uint64_t offset, Error *err) {
    error_fill(err, STATE_LIMIT, "an object never closes, or is longer than %d MiB",
               JSON_MAX_RECORD_BYTES >> 20);
    return input_file_fail_at(file, offset, err);
}

/* Appends as many of `length` bytes as the file has. */
static Status read_more(const InputFile *file, uint64_t offset, size_t length, Buffer *bytes,
                        Error *err) {
    length = MIN(length, file->size - offset);
    TRY(buffer_reserve(bytes, length, err));
    TRY(input_file_read(file, offset, bytes->data + bytes->length, length, err));
    bytes->length += length;
    memset(bytes->data + bytes->length, 0, BUFFER_SLACK_BYTES);
    return OK;
}

/* Follows brackets and quotes. It trusts the text: the parser finds what is wrong with it. */
typedef struct {
    Arena *arena;
    JsonPieces *pieces;
    JsonPiece piece; /* the one being extended */
    size_t piece_bytes;
    int64_t depth;    /* 0 between rows */
    uint64_t escaped; /* the offset after the last backslash that began an escape */
    bool in_string;
    bool is_done; /* the rest needs no look */
} Cutter;

static Status end_piece(Cutter *cutter, uint64_t limit, Error *err) {
    JsonPiece *piece = &cutter->piece;
    piece->limit = limit;
    piece->is_last = limit == piece->file->size;
    TRY(LIST_PUSH(cutter->arena, *cutter->pieces, *piece, err));
    piece->from = limit;
    piece->is_first = false;
    return OK;
}

static Status follow_mark(Cutter *cutter, char mark, uint64_t offset, Error *err) {
    if (offset == cutter->escaped) return OK;
    if (mark == '\\') cutter->escaped = offset + 1;
    if (mark == '"') cutter->in_string = !cutter->in_string;
    if (cutter->in_string || mark == '"' || mark == '\\') return OK;
    if (mark == '\n') {
        if (cutter->piece.shape == JSON_LINES) cutter->piece.shape = JSON_SEQUENCE;
        return OK;
    }
    if (mark == '{' || mark == '[') {
        if (cutter->depth++ == 0 && offset - cutter->piece.from >= cutter->piece_bytes)
            return end_piece(cutter, offset, err);
    } else if (--cutter->depth == 0 && cutter->piece.shape == JSON_LINES) {
        cutter->is_done = true;
    }
    return OK;
}

static Status follow_marks(Cutter *cutter, const Buffer *bytes, uint64_t offset, Error *err) {
    for (size_t at = 0; at < bytes->length && !cutter->is_done; at += BLOCK_BYTES) {
        const char *block = bytes->data + at;
        uint64_t marks = block_equal(block, '"') | block_equal(block, '\\') |
                         block_equal(block, '{') | block_equal(block, '}') |
                         block_equal(block, '[') | block_equal(block, ']');
        if (cutter->piece.shape == JSON_LINES) marks |= block_equal(block, '\n');
        for (; marks && !cutter->is_done; marks &= marks - 1) {
            int i = __builtin_ctzll(marks);
            TRY(follow_mark(cutter, block[i], offset + at + (uint64_t)i, err));
        }
    }
    return OK;
}

/* The offset of the first byte that is no space, which `*first` gets; else the file's size. */
static Status find_start(const InputFile *file, Buffer *bytes, uint64_t *offset, char *first,
                         Error *err) {
    for (*offset = 0; *offset < file->size; *offset += bytes->length) {
        bytes->length = 0;
        TRY(read_more(file, *offset, FIRST_BLOCK_BYTES, bytes, err));
        Cursor text = {bytes->data, bytes->data + bytes->length};
        if (*offset == 0) text = csv_line_without_mark(text);
        cursor_skip_spaces(&text);
        if (cursor_done(&text)) continue;
        *first = *text.at;
        *offset += (uint64_t)(text.at - bytes->data);
        break;
    }
    return OK;
}

Status json_cut_file(Query *query, Arena *arena, const InputFile *file, size_t piece_bytes,
                     Buffer *scratch, JsonPieces *out, Error *err) {
    uint64_t offset;
    char first = '\0';
    TRY(find_start(file, scratch, &offset, &first, err));
    if (offset == file->size) return OK;
    bool is_array = first == '[';
    offset += is_array;
    Cutter cutter = {arena,
                     out,
                     {file, is_array ? JSON_ARRAY : JSON_LINES, offset, .is_first = true},
                     piece_bytes,
                     .escaped = UINT64_MAX,
                     .is_done = !is_array && first != '{'};
    for (size_t step = FIRST_BLOCK_BYTES; offset < file->size && !cutter.is_done;
         offset += scratch->length, step = MIN(2 * step, MAX_BLOCK_BYTES)) {
        TRY(query_check_running(query, err));
        scratch->length = 0;
        TRY(read_more(file, offset, step, scratch, err));
        TRY(follow_marks(&cutter, scratch, offset, err));
        if (offset > cutter.piece.from + piece_bytes + JSON_MAX_RECORD_BYTES)
            return fail_long_record(file, cutter.piece.from, err);
    }
    while (cutter.piece.shape == JSON_LINES && file->size - cutter.piece.from > piece_bytes)
        TRY(end_piece(&cutter, cutter.piece.from + piece_bytes, err));
    return end_piece(&cutter, file->size, err);
}

/* Reads on to the end of the line that holds the piece's last byte. */
static Status finish_last_line(const JsonPiece *piece, uint64_t origin, Buffer *bytes, Error *err) {
    size_t searched = (size_t)(piece->limit - 1 - origin);
    for (size_t step = OVERLAP_BYTES;; step *= 4) {
        const char *feed = memchr(bytes->data + searched, '\n', bytes->length - searched);
        searched = bytes->length;
        if (feed) bytes->length = (size_t)(feed + 1 - bytes->data);
        if (feed || origin + searched == piece->file->size) return OK;
        uint64_t overlap = origin + searched - piece->limit;
        if (overlap >= JSON_MAX_RECORD_BYTES)
            return fail_long_record(piece->file, piece->limit, err);
        TRY(read_more(piece->file, origin + searched, MIN(step, JSON_MAX_RECORD_BYTES - overlap),
                      bytes, err));
    }
}

Status json_piece_load(const JsonPiece *piece, Buffer *bytes, uint64_t *origin, size_t *start,
                       Error *err) {
    static const char front[JSON_FRONT_BYTES];
    bool is_lines = piece->shape == JSON_LINES, starts_anywhere = is_lines && !piece->is_first;
    uint64_t from = piece->from - starts_anywhere;
    size_t length = (size_t)(piece->limit - from);
    *origin = from - sizeof front;
    *start = sizeof front;
    bytes->length = 0;
    TRY(buffer_append(bytes, front, sizeof front, err));
    TRY(read_more(piece->file, from, length + (is_lines ? OVERLAP_BYTES : 0), bytes, err));
    if (starts_anywhere) {
        const char *feed = memchr(bytes->data + *start, '\n', length - 1);
        if (feed)
            *start = (size_t)(feed + 1 - bytes->data);
        else
            bytes->length = *start;
    }
    if (is_lines && bytes->length > *start) TRY(finish_last_line(piece, *origin, bytes, err));
    memset(bytes->data + bytes->length, 0, BUFFER_SLACK_BYTES);
    return OK;
}
