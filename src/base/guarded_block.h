/* guarded_block.h: arena allocations that AddressSanitizer can watch.
 *
 * It sees a chunk as one block, so in its builds each allocation is a block of its own, with
 * exactly ARENA_SLACK_BYTES after it. A read past those is reported at once; a write into them is
 * reported when the block is freed. The arena still takes the room from its chunk, and leaves it
 * unused, so that the budget is spent as in any other build. */
#pragma once
#include "base/base.h"

typedef struct GuardedBlock GuardedBlock;

/* Adds a block to `*list`. NULL if the system refuses. */
char *guarded_block_add(GuardedBlock **list, size_t bytes, size_t alignment, bool zeroed);
void guarded_blocks_free(GuardedBlock **list);
