/* probe.h: the step that joins a stream to a sealed table.
 *
 * With one branch, the output keeps the probe rows' order, padded rows included. */
#pragma once
#include "exec/join/join_table.h"
#include "exec/stream.h"

/* Afterwards the stream has the columns of the spec's output. */
MUST_CHECK Status stream_probe(Stream *stream, const JoinTable *table, Error *err);
