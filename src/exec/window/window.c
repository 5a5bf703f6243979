#include "exec/breaker.h"

Status window_create(const BreakerSpec *spec, Breaker *out, Error *err) {
    (void)spec, (void)out;
    return FAIL(err, STATE_NOT_SUPPORTED, "window functions are not supported");
}
