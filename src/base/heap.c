#include "base/heap.h"

#include <sys/mman.h>

enum {
    REGION_BYTES = 64 << 20,
    REGION_UNITS = REGION_BYTES / HEAP_UNIT_BYTES,
    MAX_REGION_BLOCK_BYTES = REGION_BYTES / 4,
    MAX_IDLE_REGIONS = 4,
};

/* It lies in the region's first units; regions are aligned to their size. */
struct HeapRegion {
    HeapRegion *next;
    size_t free_units;
    size_t touched_units; /* those from here on are still zero */
    size_t lowest_free;   /* no unit below it is free */
    size_t longest_run;   /* no free run is longer */
    uint8_t taken[REGION_UNITS];
};
enum { HEADER_UNITS = sizeof(HeapRegion) / HEAP_UNIT_BYTES + 1 };

static void *map_aligned(size_t bytes, size_t alignment) {
    char *mapped =
        mmap(NULL, bytes + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    size_t lead = round_up((uintptr_t)mapped, alignment) - (uintptr_t)mapped;
    if (lead) munmap(mapped, lead);
    munmap(mapped + lead + bytes, alignment - lead);
    /* Only advice: without huge pages all is slower but right. */
    (void)madvise(mapped + lead, bytes, MADV_HUGEPAGE);
    return mapped + lead;
}

void heap_init(Heap *heap) { *heap = (Heap){.lock = PTHREAD_MUTEX_INITIALIZER}; }

void heap_destroy(Heap *heap) {
    while (heap->regions) {
        HeapRegion *region = heap->regions;
        heap->regions = region->next;
        munmap(region, REGION_BYTES);
    }
    pthread_mutex_destroy(&heap->lock);
}

static bool region_is_idle(const HeapRegion *region) {
    return region->free_units == REGION_UNITS - HEADER_UNITS;
}

static HeapRegion *region_create(void) {
    HeapRegion *region = map_aligned(REGION_BYTES, REGION_BYTES);
    if (region == NULL) return NULL;
    region->free_units = region->longest_run = REGION_UNITS - HEADER_UNITS;
    region->touched_units = region->lowest_free = HEADER_UNITS;
    return region;
}

/* The first unit of the lowest free run of that length, or 0. */
static size_t region_find_run(HeapRegion *region, size_t units) {
    if (region->longest_run < units) return 0;
    const uint8_t *end = region->taken + REGION_UNITS;
    const uint8_t *at =
        memchr(region->taken + region->lowest_free, 0, REGION_UNITS - region->lowest_free);
    region->lowest_free = at ? (size_t)(at - region->taken) : REGION_UNITS;
    while (at && (size_t)(end - at) >= units) {
        const uint8_t *obstacle = memrchr(at, 1, units);
        if (obstacle == NULL) return (size_t)(at - region->taken);
        at = memchr(obstacle, 0, (size_t)(end - obstacle));
    }
    region->longest_run = units - 1;
    return 0;
}

/* Also tells how many of the block's first bytes have been used before. */
static char *take_run(Heap *heap, size_t units, size_t *used_bytes) {
    for (HeapRegion **link = &heap->regions;; link = &(*link)->next) {
        if (*link == NULL) {
            if ((*link = region_create()) == NULL) return NULL;
            heap->idle_regions++;
        }
        HeapRegion *region = *link;
        size_t first = region_find_run(region, units);
        if (first == 0) continue;
        heap->idle_regions -= region_is_idle(region);
        memset(region->taken + first, 1, units);
        region->free_units -= units;
        *used_bytes = MIN(region->touched_units - first, units) * HEAP_UNIT_BYTES;
        region->touched_units = MAX(region->touched_units, first + units);
        return (char *)region + first * HEAP_UNIT_BYTES;
    }
}

void *heap_take(Heap *heap, size_t bytes, bool zeroed) {
    if (bytes > MAX_REGION_BLOCK_BYTES)
        return map_aligned(round_up(bytes, HUGE_PAGE_BYTES), HUGE_PAGE_BYTES);
    size_t used_bytes = 0;
    pthread_mutex_lock(&heap->lock);
    char *block = take_run(heap, bytes / HEAP_UNIT_BYTES, &used_bytes);
    pthread_mutex_unlock(&heap->lock);
    if (block && zeroed) memset(block, 0, used_bytes);
    return block;
}

void heap_give(Heap *heap, void *block, size_t bytes) {
    if (bytes > MAX_REGION_BLOCK_BYTES) {
        munmap(block, round_up(bytes, HUGE_PAGE_BYTES));
        return;
    }
    size_t offset = (uintptr_t)block % REGION_BYTES;
    HeapRegion *region = (HeapRegion *)((char *)block - offset);
    pthread_mutex_lock(&heap->lock);
    memset(region->taken + offset / HEAP_UNIT_BYTES, 0, bytes / HEAP_UNIT_BYTES);
    region->free_units += bytes / HEAP_UNIT_BYTES;
    region->longest_run = region->free_units;
    region->lowest_free = MIN(region->lowest_free, offset / HEAP_UNIT_BYTES);
    bool surplus = region_is_idle(region) && heap->idle_regions == MAX_IDLE_REGIONS;
    if (surplus) {
        HeapRegion **link = &heap->regions;
        while (*link != region) link = &(*link)->next;
        *link = region->next;
    } else {
        heap->idle_regions += region_is_idle(region);
    }
    pthread_mutex_unlock(&heap->lock);
    if (surplus) munmap(region, REGION_BYTES);
}
