/* tag.h: PostgreSQL's command tags. */
#pragma once
#include "api/run.h"

enum { TAG_BYTES = 40 };

/* The count that the tag of the run's statement shows. */
uint64_t tag_row_count(const Run *run);
void tag_spell(const Run *run, char out[TAG_BYTES]);
