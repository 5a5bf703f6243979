/* sequence_call.h: nextval, currval, setval and lastval. */
#pragma once
#include "plan/bind/binder.h"

bool is_sequence_function(const char *name);
/* The sequence's name must be a constant. */
MUST_CHECK Status bind_sequence_call(Binder *binder, const char *name, const Terms *args,
                                     const Expr **out, Error *err);
