/* sequence.h: drawing numbers from a sequence. Thread-safe, and never undone. */
#pragma once
#include "store/object.h"

MUST_CHECK Status sequence_next(const Object *sequence, int64_t *out, Error *err);
MUST_CHECK Status sequence_set(const Object *sequence, SequenceState state, Error *err);
SequenceState sequence_state(const Object *object);
