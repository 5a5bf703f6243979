/* text_pool.h: one dictionary for a build column, so that its rows hold codes.
 *
 * The pool is the incoming dictionaries one after another, so coding a row is an addition. Rows get
 * narrower, and a grouping above the join still sees codes. */
#pragma once
#include "column/vector.h"

typedef struct TextPool TextPool;

/* Whether a column whose first rows come like this, of about `row_count` in all, gains by it. */
bool text_pool_suits(const Vector *first, uint32_t count, double row_count);

MUST_CHECK Status text_pool_create(Arena *arena, TextPool **out, Error *err);

/* What one worker remembers between batches. Zeroed at first. */
typedef struct {
    uint64_t dictionary_id;
    uint32_t first_code;
    size_t added_bytes;
} TextPoolCursor;

/* Thread-safe. Gives the rows' codes in `codes`. */
MUST_CHECK Status text_pool_add(TextPool *pool, TextPoolCursor *cursor, const Vector *texts,
                                uint32_t count, uint32_t *codes, Error *err);

/* Once all rows are added. Code 0 is always valid. */
const Dictionary *text_pool_seal(TextPool *pool);
size_t text_pool_size(const TextPool *pool);
