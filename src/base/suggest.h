/* suggest.h: the known name nearest to a mistyped one. */
#pragma once
#include "base/base.h"

/* Start with `(Suggestion){.typed = name}`, offer every known name, then read `nearest`. */
typedef struct {
    const char *typed;
    const char *nearest; /* NULL while nothing is near enough to be worth showing */
    int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *known);
