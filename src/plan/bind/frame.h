/* frame.h: the frame of a window: which rows around the current one a function sees. */
#pragma once
#include "plan/bind/binder.h"

/* Sets the function's unit and edges. `order` holds the window's order keys; the key of a RANGE
 * with an offset is widened so that it can hold its edges. */
MUST_CHECK Status bind_frame(const Context *context, const AstWindow *window, Terms *order,
                             WindowFunction *function, Error *err);
