#include "kernel/group_kernels.h"

#include "kernel/hash.h"

/* A hashed index with more slots than this does not stay in the nearer caches. */
enum { CACHED_SLOT_BITS = 16 };

static ALWAYS_INLINE void direct_loop(GroupIndex *index, const uint64_t *words, uint32_t count,
                                      ProbeMode mode, GroupProbe *probe) {
    uint32_t *slots = index->slots, *groups = probe->groups, *added = probe->added;
    uint32_t known = index->group_count, added_count = 0;
    int shift = index->shift;
    for (uint32_t row = 0; row < count; row++) {
        uint32_t *place = &slots[words[row] >> shift], slot = *place;
        if (mode == PROBE_FIND) {
            slot = slot ? slot : known + 1;
        } else if (mode == PROBE_ADD_OFTEN) {
            uint32_t empty = slot == 0;
            added[added_count] = row;
            added_count += empty;
            *place = slot |= -empty & (known + added_count);
        } else if (UNLIKELY(slot == 0)) {
            added[added_count++] = row;
            *place = slot = known + added_count;
        }
        groups[row] = slot - 1;
    }
    probe->added_count = added_count;
    index->group_count += added_count;
}

static void probe_direct(GroupIndex *index, const uint64_t *words, uint32_t count, ProbeMode mode,
                         GroupProbe *probe) {
    switch (mode) {
    case PROBE_ADD_RARELY: direct_loop(index, words, count, PROBE_ADD_RARELY, probe); break;
    case PROBE_ADD_OFTEN: direct_loop(index, words, count, PROBE_ADD_OFTEN, probe); break;
    case PROBE_FIND: direct_loop(index, words, count, PROBE_FIND, probe); break;
    }
}

static ALWAYS_INLINE uint32_t short_hash(uint64_t word, uint64_t seed) {
    return (uint32_t)(hash_word(word, seed) >> 32);
}

static void start_probe(const GroupIndex *index, const uint64_t *words, uint32_t count,
                        GroupProbe *probe) {
    uint32_t *restrict places = probe->places, *restrict tags = probe->tags;
    uint32_t *restrict pending = probe->pending;
    int bits = index->slot_bits;
    uint64_t seed = index->seed;
    for (size_t row = 0; row < count; row++) {
        uint32_t hash = short_hash(words[row], seed);
        places[row] = hash >> (32 - bits);
        tags[row] = hash << bits;
        pending[row] = (uint32_t)row;
    }
    probe->pending_count = count;
    if (bits > CACHED_SLOT_BITS)
        for (size_t row = 0; row < count; row++) __builtin_prefetch(&index->slots[places[row]]);
}

static void probe_by_row(GroupIndex *index, GroupProbe *probe) {
    GroupProbe at = *probe;
    uint32_t *slots = index->slots, mask = (UINT32_C(1) << index->slot_bits) - 1;
    uint32_t known = index->group_count;
    for (size_t i = 0; i < at.pending_count; i++) {
        uint32_t row = at.pending[i], place = at.places[row], tag = at.tags[row], slot;
        while (UNLIKELY(((slot = slots[place]) ^ tag) > mask) && slot) place = (place + 1) & mask;
        if (LIKELY(slot)) {
            at.candidates[at.candidate_count++] = row;
        } else {
            at.added[at.added_count++] = row;
            slots[place] = slot = tag | (known + at.added_count);
        }
        at.groups[row] = (slot & mask) - 1;
        at.places[row] = (place + 1) & mask;
    }
    at.pending_count = 0;
    *probe = at;
}

/* Looks at one slot for each pending row; those that must look further stay pending. */
static ALWAYS_INLINE void probe_one_slot(GroupIndex *index, bool adds, GroupProbe *probe) {
    GroupProbe at = *probe;
    uint32_t *slots = index->slots, mask = (UINT32_C(1) << index->slot_bits) - 1;
    uint32_t known = index->group_count, left = 0;
    for (size_t i = 0; i < at.pending_count; i++) {
        uint32_t row = at.pending[i], place = at.places[row], tag = at.tags[row];
        uint32_t slot = slots[place], empty = slot == 0;
        if (adds) {
            at.added[at.added_count] = row;
            at.added_count += empty;
        }
        slot |= -empty & (tag | (known + (adds ? at.added_count : 1)));
        if (adds) slots[place] = slot;
        uint32_t other = (slot ^ tag) > mask;
        at.groups[row] = (slot & mask) - 1;
        at.places[row] = (place + 1) & mask;
        at.candidates[at.candidate_count] = row;
        at.candidate_count += 1 - (other | empty);
        at.pending[left] = row;
        left += other;
    }
    at.pending_count = left;
    *probe = at;
}

static void probe_hashed(GroupIndex *index, ProbeMode mode, GroupProbe *probe) {
    probe->added_count = probe->candidate_count = 0;
    while (probe->pending_count) {
        switch (mode) {
        case PROBE_ADD_RARELY: probe_by_row(index, probe); break;
        case PROBE_ADD_OFTEN: probe_one_slot(index, true, probe); break;
        case PROBE_FIND: probe_one_slot(index, false, probe); break;
        }
    }
    index->group_count += probe->added_count;
}

static void confirm_words(const uint64_t *words, const uint64_t *group_words, GroupProbe *probe) {
    GroupProbe at = *probe;
    for (size_t i = 0; i < at.candidate_count; i++) {
        uint32_t row = at.candidates[i];
        if (UNLIKELY(words[row] != group_words[at.groups[row]]))
            at.pending[at.pending_count++] = row;
    }
    probe->pending_count = at.pending_count;
}

static void fill_hashed(GroupIndex *index, const uint64_t *group_words) {
    GroupIndex at = *index;
    uint32_t mask = (UINT32_C(1) << at.slot_bits) - 1;
    for (uint32_t group = 0; group < at.group_count; group++) {
        uint32_t hash = short_hash(group_words[group], at.seed);
        uint32_t place = hash >> (32 - at.slot_bits);
        while (at.slots[place]) place = (place + 1) & mask;
        at.slots[place] = hash << at.slot_bits | (group + 1);
    }
}

static void partition(const uint64_t *words, uint32_t count, int bits, uint64_t seed,
                      uint32_t *restrict partitions) {
    uint32_t mask = (UINT32_C(1) << bits) - 1;
    for (size_t row = 0; row < count; row++) {
        uint32_t turn = (uint32_t)(hash_word(words[row] >> bits, seed) >> 48);
        partitions[row] = ((uint32_t)words[row] + turn) & mask;
    }
}

static uint32_t flag_repeats(const uint64_t *words, uint32_t count, uint8_t *restrict repeats) {
    uint32_t total = 0;
    for (size_t row = 0; row + 1 < count; row++)
        total += repeats[row] = words[row + 1] == words[row];
    return total;
}

static void combine_codes(const uint32_t *codes, const uint8_t *nulls, uint32_t size,
                          uint32_t count, uint32_t *restrict cells) {
    for (size_t row = 0; row < count; row++) {
        uint32_t code = codes[row];
        cells[row] = cells[row] * size + (nulls && nulls[row] ? size - 1 : code);
    }
}

static bool look_up_cells(const uint32_t *slots, const uint32_t *cells, uint32_t count,
                          uint32_t *restrict groups) {
    uint32_t all = 0;
    for (size_t row = 0; row < count; row++) all |= groups[row] = slots[cells[row]] - 1;
    return all >> 31 == 0;
}

const GroupKernels KERNELS_NAME(group_kernels) = {
    .probe_direct = probe_direct,
    .start_probe = start_probe,
    .probe_hashed = probe_hashed,
    .confirm_words = confirm_words,
    .fill_hashed = fill_hashed,
    .partition = partition,
    .flag_repeats = flag_repeats,
    .combine_codes = combine_codes,
    .look_up_cells = look_up_cells,
};
