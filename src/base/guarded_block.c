#include "base/guarded_block.h"

#include "base/arena.h"

#include <stdlib.h>

#if HAS_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes) ((void)0)
#endif

enum { SLACK_FILL = 0xa5 };

struct GuardedBlock {
    GuardedBlock *next;
    void *start;
    size_t bytes;
};

char *guarded_block_add(GuardedBlock **list, size_t bytes, size_t alignment, bool zeroed) {
    GuardedBlock *block = malloc(sizeof *block);
    if (block == NULL) return NULL;
    *block = (GuardedBlock){*list, NULL, bytes};
    if (posix_memalign(&block->start, MAX(alignment, sizeof(void *)), bytes + ARENA_SLACK_BYTES)) {
        free(block);
        return NULL;
    }
    *list = block;
    if (zeroed) memset(block->start, 0, bytes);
    memset((char *)block->start + bytes, SLACK_FILL, ARENA_SLACK_BYTES);
    return block->start;
}

/* Touching a changed byte once it is poisoned makes the sanitizer show where it was allocated. */
static void check_slack(volatile uint8_t *slack) {
    for (size_t i = 0; i < ARENA_SLACK_BYTES; i++) {
        if (slack[i] == SLACK_FILL) continue;
        ASAN_POISON_MEMORY_REGION(slack, ARENA_SLACK_BYTES);
        slack[i] = 0;
    }
}

void guarded_blocks_free(GuardedBlock **list) {
    for (GuardedBlock *block; (block = *list);) {
        *list = block->next;
        check_slack((uint8_t *)block->start + block->bytes);
        free(block->start);
        free(block);
    }
}
