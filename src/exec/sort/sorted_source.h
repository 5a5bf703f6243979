/* sorted_source.h: the Source of an operator that gives sorted rows: morsels in their order. */
#pragma once
#include "exec/breaker_source.h"
#include "exec/sort/sorter.h"

typedef struct {
    BreakerSource base;
    Sink sink;
    Sorter *sorter;
    NodeProfile *profile;
    uint32_t batch_rows;
    /* By output column: its position in the sorted rows, or -1 and an array with a value per row.
     */
    int *positions;
    Vector *computed;
} SortedSource;

/* The sink writes to a new sorter, and ends with `finish`. */
MUST_CHECK Status sorted_source_init(SortedSource *source, const BreakerSpec *spec,
                                     const char *name, const SorterOptions *options,
                                     Status (*finish)(Sink *, Error *), Error *err);
/* Sorts, and sets the morsels and the row count. */
MUST_CHECK Status sorted_source_finish(SortedSource *source, Error *err);
