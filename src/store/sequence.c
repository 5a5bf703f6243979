#include "store/sequence.h"

#include <inttypes.h>

static Sequence *enter(const Object *object) {
    Sequence *sequence = (Sequence *)&object->sequence;
    pthread_mutex_lock(&sequence->mutex);
    return sequence;
}

Status sequence_next(const Object *object, int64_t *out, Error *err) {
    Sequence *sequence = enter(object);
    bool rises = sequence->increment > 0;
    Int128 next = (Int128)sequence->state.value + (sequence->state.used ? sequence->increment : 0);
    bool passes_end = next < sequence->min || next > sequence->max;
    bool exhausted = passes_end && !sequence->cycles;
    *out = !passes_end ? (int64_t)next : rises ? sequence->min : sequence->max;
    if (!exhausted) sequence->state = (SequenceState){*out, true};
    pthread_mutex_unlock(&sequence->mutex);
    if (!exhausted) return OK;
    return FAIL(err, STATE_SEQUENCE_LIMIT,
                "nextval: reached %s value of sequence \"%s\" (%" PRId64 ")",
                rises ? "maximum" : "minimum", object->name, rises ? sequence->max : sequence->min);
}

Status sequence_set(const Object *object, SequenceState state, Error *err) {
    if (state.value < object->sequence.min || state.value > object->sequence.max)
        return FAIL(err, STATE_OUT_OF_RANGE,
                    "setval: value %" PRId64 " is out of bounds for sequence \"%s\" (%" PRId64
                    "..%" PRId64 ")",
                    state.value, object->name, object->sequence.min, object->sequence.max);
    Sequence *sequence = enter(object);
    sequence->state = state;
    pthread_mutex_unlock(&sequence->mutex);
    return OK;
}

SequenceState sequence_state(const Object *object) {
    Sequence *sequence = enter(object);
    SequenceState state = sequence->state;
    pthread_mutex_unlock(&sequence->mutex);
    return state;
}
