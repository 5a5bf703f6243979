/* frame_percentile.h: a percentile over any frames, in logarithmic time for each.
 *
 * Each row has the rank of its value within its partition. A wavelet matrix of those ranks finds
 * the k-th least in any range of rows, one bit at a time. */
#pragma once
#include "exec/window/window_rows.h"

typedef struct FramePercentile FramePercentile;

/* On the calling thread. If `counted` is not NULL, its flags stand in for the call's filter. */
MUST_CHECK Status frame_percentile_create(const WindowRows *rows, const Aggregate *call,
                                          const uint8_t *counted, FramePercentile **out,
                                          Error *err);

/* Thread-safe. The results for the batch's frames, in `space`. */
Vector frame_percentile_compute(const FramePercentile *percentile, WindowBatch *batch,
                                const VectorSpace *space);
