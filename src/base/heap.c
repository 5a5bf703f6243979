#include "base/heap.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    REGION_BYTES = 64 << 20,
    REGION_UNITS = REGION_BYTES / HEAP_UNIT_BYTES,
    MAX_REGION_BLOCK_BYTES = REGION_BYTES / 4,
    MIN_IDLE_REGIONS = 4,
};

/* It lies in the region's first units; regions are aligned to their size. */
struct HeapRegion {
    HeapRegion *next;
    size_t free_units;
    size_t lowest_free; /* no unit below it is free */
    size_t longest_run; /* no free run is longer */
    uint8_t taken[REGION_UNITS];
    uint8_t touched[REGION_UNITS]; /* the others are zero, and take no memory */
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
    region->lowest_free = HEADER_UNITS;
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

static size_t count_touched(const HeapRegion *region, size_t first, size_t units) {
    size_t count = 0;
    for (size_t i = first; i < first + units; i++) count += region->touched[i];
    return count;
}

static void trim_region(Heap *heap, HeapRegion *region) {
    for (size_t first = HEADER_UNITS, end; first < REGION_UNITS; first = end + 1) {
        for (end = first; end < REGION_UNITS && !region->taken[end];) end++;
        size_t touched = count_touched(region, first, end - first);
        char *start = (char *)region + first * HEAP_UNIT_BYTES;
        /* It fails where the system's pages are larger than a unit and the run is not whole ones.
         */
        if (touched == 0 || ((end - first) * HEAP_UNIT_BYTES) % (size_t)getpagesize() ||
            madvise(start, (end - first) * HEAP_UNIT_BYTES, MADV_DONTNEED) != 0)
            continue;
        memset(region->touched + first, 0, end - first);
        heap->resident_bytes -= touched * HEAP_UNIT_BYTES;
    }
}

/* Counts a block, of which `new_bytes` were not resident. */
static void count_taken(Heap *heap, size_t bytes, size_t new_bytes) {
    heap->taken_bytes += bytes;
    heap->resident_bytes += new_bytes;
    bool worth_it = heap->resident_bytes - heap->taken_bytes >= heap->limit_bytes / 32;
    if (new_bytes == 0 || heap->resident_bytes <= heap->limit_bytes || !worth_it) return;
    for (HeapRegion *region = heap->regions; region; region = region->next)
        trim_region(heap, region);
}

void heap_set_limit(Heap *heap, size_t limit_bytes) {
    pthread_mutex_lock(&heap->lock);
    heap->limit_bytes = limit_bytes;
    for (HeapRegion *region = heap->regions; region && heap->resident_bytes > limit_bytes;
         region = region->next)
        trim_region(heap, region);
    pthread_mutex_unlock(&heap->lock);
}

/* Also tells how many of the block's first bytes may not be zero. */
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
        const uint8_t *last_touched = memrchr(region->touched + first, 1, units);
        *used_bytes = last_touched
                          ? (size_t)(last_touched + 1 - region->touched - first) * HEAP_UNIT_BYTES
                          : 0;
        size_t new_units = units - count_touched(region, first, units);
        memset(region->taken + first, 1, units);
        memset(region->touched + first, 1, units);
        region->free_units -= units;
        count_taken(heap, units * HEAP_UNIT_BYTES, new_units * HEAP_UNIT_BYTES);
        return (char *)region + first * HEAP_UNIT_BYTES;
    }
}

static void drop_idle_regions(Heap *heap, size_t count) {
    for (HeapRegion **link = &heap->regions; *link && count;) {
        HeapRegion *region = *link;
        if (!region_is_idle(region)) {
            link = &region->next;
            continue;
        }
        *link = region->next;
        heap->resident_bytes -= count_touched(region, 0, REGION_UNITS) * HEAP_UNIT_BYTES;
        heap->idle_regions--;
        count--;
        munmap(region, REGION_BYTES);
    }
}

void *heap_take(Heap *heap, size_t bytes, bool zeroed) {
    bool alone = bytes > MAX_REGION_BLOCK_BYTES;
    char *block = alone ? map_aligned(round_up(bytes, HUGE_PAGE_BYTES), HUGE_PAGE_BYTES) : NULL;
    size_t used_bytes = 0;
    pthread_mutex_lock(&heap->lock);
    if (!alone) {
        block = take_run(heap, bytes / HEAP_UNIT_BYTES, &used_bytes);
    } else if (block) {
        drop_idle_regions(heap, bytes / REGION_BYTES); /* so that they do not add to the peak */
        count_taken(heap, bytes, bytes);
    }
    pthread_mutex_unlock(&heap->lock);
    if (block && zeroed) memset(block, 0, used_bytes);
    return block;
}

static void give_run(Heap *heap, char *block, size_t units) {
    size_t offset = (uintptr_t)block % REGION_BYTES;
    HeapRegion *region = (HeapRegion *)(block - offset);
    memset(region->taken + offset / HEAP_UNIT_BYTES, 0, units);
    region->free_units += units;
    region->longest_run = region->free_units;
    region->lowest_free = MIN(region->lowest_free, offset / HEAP_UNIT_BYTES);
    if (!region_is_idle(region)) return;
    /* Clearing fresh pages can cost more than a query, so some idle regions are kept; the system
     * may take their pages whenever it is short. */
    if (++heap->idle_regions > MAX(MIN_IDLE_REGIONS, heap->limit_bytes / 8 / REGION_BYTES))
        drop_idle_regions(heap, 1);
    else if (heap->idle_regions > MIN_IDLE_REGIONS)
        (void)madvise((char *)region + HUGE_PAGE_BYTES, REGION_BYTES - HUGE_PAGE_BYTES, MADV_FREE);
}

void heap_give(Heap *heap, void *block, size_t bytes) {
    bool alone = bytes > MAX_REGION_BLOCK_BYTES;
    if (alone) munmap(block, round_up(bytes, HUGE_PAGE_BYTES));
    pthread_mutex_lock(&heap->lock);
    heap->taken_bytes -= bytes;
    if (alone)
        heap->resident_bytes -= bytes;
    else
        give_run(heap, block, bytes / HEAP_UNIT_BYTES);
    pthread_mutex_unlock(&heap->lock);
}
