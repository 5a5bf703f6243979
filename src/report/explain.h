/* explain.h: a plan, and what a run of it did, as a table for people to read. */
#pragma once
#include "base/buffer.h"
#include "exec/profile.h"

/* Appends lines of text, each ended by a line feed: a table with a row per operator, then the
 * predicates of each. `plan` is optimized. With a `profile`, which may be NULL, the table also has
 * the counted rows, time and memory. */
MUST_CHECK Status explain_plan(Arena *scratch, const Plan *plan, const Profile *profile,
                               Buffer *out, Error *err);
