/* probe.h: the step that joins a stream to a sealed table.
 *
 * With one branch, and a sink that asks for it, the output keeps the probe rows' order, padded
 * rows included. */
#pragma once
#include "exec/join/join_table.h"
#include "exec/stream.h"

/* For probe rows that pass several tables in turn: a bit per row, by its number. */
typedef struct {
    ColumnId row_column;                     /* the rows' numbers, which run on within a batch */
    atomic_uint_fast64_t *matched, *unknown; /* `unknown` only for a mark */
    /* Passes over the tables give only pairs. A last pass, over an empty table, gives the rest. */
    bool gives_verdicts;
} ProbeCarry;

/* Afterwards the stream has the columns of the spec's output. Adds the rows probed to
 * `*probe_rows`. That and `carry`, which is copied, may be NULL. */
MUST_CHECK Status stream_probe(Stream *stream, const JoinTable *table, RowTally *probe_rows,
                               const ProbeCarry *carry, Error *err);
