/* lookup_join.h: a join that finds each outer row's partners through an index of a stored table.
 *
 * It builds nothing, so its cost depends on the outer rows alone. */
#pragma once
#include "exec/opener.h"

/* For a join with `looks_up`. */
MUST_CHECK Status open_lookup_join(Opener *opener, Arena *arena, const PlanNode *node, Stream *out,
                                   Error *err);
