#include "exec/window/frame_string.h"

#include "exec/aggregate/ordered_aggregate.h"
#include "exec/window/value_order.h"

/* What comes before some row. */
typedef struct {
    size_t bytes;
    uint32_t values;
} Tally;

/* A value in the joined text. Its separator lies before it. */
typedef struct {
    size_t first, end;
} Piece;

struct FrameString {
    const Aggregate *call;
    const uint8_t *counted;
    Tally *batch_tallies;
    char *text; /* NULL while the batches are only measured */
    Piece *pieces;
    uint32_t *pieces_before; /* by row, and one past the last */
};

static size_t join_text(char *joined, size_t length, const Text *text) {
    if (joined) memcpy(joined + length, text_data(text), text->length);
    return length + text->length;
}

static Status join_batch(void *argument, int worker_id, WindowBatch *batch, Error *err) {
    (void)worker_id, (void)err;
    const FrameString *string = argument;
    const ColumnIds *args = &string->call->args;
    uint8_t skipped[BATCH_ROWS];
    Vector values = window_rows_load(batch->rows, args->items[0], batch->first, NULL, batch->count,
                                     &batch->spaces[0]);
    window_skipped_rows(batch, string->call, string->counted, &values, skipped);
    Vector separators = window_rows_load(batch->rows, args->items[1], batch->first, NULL,
                                         batch->count, &batch->spaces[1]);
    Tally *before = &string->batch_tallies[batch->first / BATCH_ROWS];
    Tally tally = string->text ? *before : (Tally){0};
    for (uint32_t row = 0; row < batch->count; row++) {
        string->pieces_before[batch->first + row] = tally.values;
        if (skipped[row]) continue;
        size_t first = vector_is_null(&separators, row)
                           ? tally.bytes
                           : join_text(string->text, tally.bytes, vector_text(&separators, row));
        tally.bytes = join_text(string->text, first, vector_text(&values, row));
        if (string->text) string->pieces[tally.values] = (Piece){first, tally.bytes};
        tally.values++;
    }
    if (!string->text) before[1] = tally;
    return OK;
}

Status frame_string_create(const WindowRows *rows, const Aggregate *call, const uint8_t *counted,
                           FrameString **out, Error *err) {
    size_t row_count = rows->sorted->count, batch_count = (row_count + BATCH_ROWS - 1) / BATCH_ROWS;
    FrameString *string;
    TRY(ALLOC(rows->arena, string, 1, err));
    *string = (FrameString){.call = call, .counted = counted};
    TRY(ALLOC(rows->arena, string->batch_tallies, batch_count + 1, err));
    TRY(ALLOC(rows->arena, string->pieces_before, row_count + 1, err));
    TRY(window_rows_visit(rows, join_batch, string, err));

    Tally *tallies = string->batch_tallies;
    for (size_t i = 0; i < batch_count; i++) {
        tallies[i + 1].bytes += tallies[i].bytes;
        tallies[i + 1].values += tallies[i].values;
    }
    string->pieces_before[row_count] = tallies[batch_count].values;
    TRY(ALLOC(rows->arena, string->pieces, tallies[batch_count].values, err));
    string->text = arena_bytes(rows->arena, tallies[batch_count].bytes + 1);
    TRY(ARENA_CHECK(rows->arena, string->text, err));
    *out = string;
    return window_rows_visit(rows, join_batch, string, err);
}

Status frame_string_compute(const FrameString *string, const WindowBatch *batch,
                            const VectorSpace *space, Vector *out, Error *err) {
    Text *results = space->data;
    for (uint32_t row = 0; row < batch->count; row++) {
        uint32_t low = string->pieces_before[batch->starts[row]];
        uint32_t high = string->pieces_before[batch->ends[row]];
        Piece joined = {0};
        if (low < high) joined = (Piece){string->pieces[low].first, string->pieces[high - 1].end};
        TRY(string_agg_check_length(joined.end - joined.first, err));
        results[row] = text_view(string->text + joined.first, joined.end - joined.first);
        space->nulls[row] = low == high;
    }
    *out = (Vector){.data = results, .nulls = space->nulls};
    return OK;
}
