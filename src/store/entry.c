#include "store/entry.h"

#include <stdlib.h>

static int compare(const void *a, const void *b) { return entry_compare(a, b); }

void entries_put_in_order(Entries entries) {
    for (size_t i = 1; i < entries.count; i++) {
        if (entry_compare(&entries.items[i - 1], &entries.items[i]) < 0) continue;
        qsort(entries.items, entries.count, sizeof(Entry), compare);
        return;
    }
}
