/* frame_string.h: string_agg over any frames.
 *
 * All values are joined once, in the window's order. A frame's result is a piece of that text. */
#pragma once
#include "exec/window/window_rows.h"

typedef struct FrameString FrameString;

/* On the calling thread. If `counted` is not NULL, its flags stand in for the call's filter. */
MUST_CHECK Status frame_string_create(const WindowRows *rows, const Aggregate *call,
                                      const uint8_t *counted, FrameString **out, Error *err);

/* Thread-safe. The results for the batch's frames, in `space`. */
MUST_CHECK Status frame_string_compute(const FrameString *string, const WindowBatch *batch,
                                       const VectorSpace *space, Vector *out, Error *err);
