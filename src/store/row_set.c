#include "store/row_set.h"

#include "kernel/hash.h"

typedef struct RowSetSlot {
    TreeId table; /* 0 in a free slot */
    uint64_t group;
    RowBits rows;
} Slot;

static Slot *find_slot(const RowSet *set, TreeId table, uint64_t group) {
    for (size_t at = hash_word(group, table << 48) >> 32;; at++) {
        Slot *slot = &set->slots[at & (set->slot_count - 1)];
        if (!slot->table || (slot->table == table && slot->group == group)) return slot;
    }
}

bool row_set_has(const RowSet *set, TreeId table, uint64_t row_id) {
    return set->used && row_bits_has(&find_slot(set, table, row_id / ROW_BITS)->rows, row_id);
}

static Status grow(RowSet *set, Error *err) {
    RowSet larger = {set->arena, .slot_count = MAX(2 * set->slot_count, 4U), .used = set->used};
    TRY(ALLOC(set->arena, larger.slots, larger.slot_count, err));
    for (const Slot *slot = set->slots; set->used && slot < set->slots + set->slot_count; slot++)
        if (slot->table) *find_slot(&larger, slot->table, slot->group) = *slot;
    *set = larger;
    return OK;
}

Status row_set_add(RowSet *set, TreeId table, uint64_t row_id, Error *err) {
    if (set->used >= set->slot_count / 4 * 3) TRY(grow(set, err));
    Slot *slot = find_slot(set, table, row_id / ROW_BITS);
    set->used += !slot->table;
    slot->table = table;
    slot->group = row_id / ROW_BITS;
    row_bits_add(&slot->rows, row_id);
    return OK;
}
