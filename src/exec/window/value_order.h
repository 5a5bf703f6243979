/* value_order.h: each partition's rows once more, in the order of an aggregate's argument.
 *
 * Partitions keep their places. Within one, the rows that the aggregate skips come last, and equal
 * values keep the window's order. DISTINCT and the percentiles over frames start from this. */
#pragma once
#include "exec/window/window_rows.h"

/* The columns of the new order. Their ids are their positions. */
enum {
    VALUE_ORDER_PARTITION,
    VALUE_ORDER_SKIPPED, /* boolean */
    VALUE_ORDER_VALUE,
    VALUE_ORDER_POSITION, /* bigint: where the row stands in the window's order */
    VALUE_ORDER_COLUMNS,
};

/* On the calling thread. The result lives in `arena`. `counted` is as for window_skipped_rows. */
MUST_CHECK Status value_order_create(const WindowRows *rows, Arena *arena, const Aggregate *call,
                                     const uint8_t *counted, const SortedRows **out, Error *err);

/* On the calling thread. Flags the rows that pass the call's filter and are the first to do so in
 * their partition with their value. */
MUST_CHECK Status flag_first_values(const WindowRows *rows, const Aggregate *call,
                                    const uint8_t **out, Error *err);

/* Flags the rows of the batch that the call does not see, by `values`, which is its argument, and
 * by its filter, or in place of that by `counted`, if it is not NULL. Uses the second space. */
void window_skipped_rows(const WindowBatch *batch, const Aggregate *call, const uint8_t *counted,
                         const Vector *values, uint8_t *skipped);
