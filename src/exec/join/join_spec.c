#include "exec/join/join_spec.h"

#include "expr/analysis.h"

static Status add_compared(Arena *arena, const ColumnComparisons *comparisons, ColumnIds *ids,
                           Error *err) {
    for (int i = 0; i < comparisons->count; i++)
        for (Role role = BUILD; role <= PROBE; role++)
            TRY(LIST_PUSH(arena, *ids, comparisons->items[i].columns[role], err));
    return OK;
}

Status join_spec_needed_columns(Arena *arena, const JoinSpec *spec, const Schema *side, Schema *out,
                                Error *err) {
    ColumnIds read = {0};
    for (int i = 0; i < spec->branches.count; i++) {
        const Branch *branch = &spec->branches.items[i];
        TRY(add_compared(arena, &branch->keys, &read, err));
        for (Role role = BUILD; role <= PROBE; role++)
            TRY(LIST_PUSH(arena, read, branch->filters[role], err));
        if (branch->residual) TRY(expr_collect_columns(arena, branch->residual, &read, err));
    }
    for (int i = 0; i < side->count; i++) {
        ColumnId id = side->items[i].id;
        if (column_ids_find(&read, id) >= 0 || column_ids_find(&spec->output, id) >= 0)
            TRY(LIST_PUSH(arena, *out, side->items[i], err));
    }
    return OK;
}

static Status swap_comparisons(Arena *arena, ColumnComparisons *comparisons, Error *err) {
    ColumnComparisons before = *comparisons;
    *comparisons = (ColumnComparisons){0};
    for (int i = 0; i < before.count; i++) {
        const ColumnComparison *old = &before.items[i];
        ColumnComparison swapped = {{old->columns[PROBE], old->columns[BUILD]},
                                    compare_mirror(old->op)};
        TRY(LIST_PUSH(arena, *comparisons, swapped, err));
    }
    return OK;
}

Status join_spec_swap(Arena *arena, const JoinSpec *spec, const JoinSpec **out, Error *err) {
    JoinSpec *swapped;
    TRY(ALLOC(arena, swapped, 1, err));
    *swapped = *spec;
    swapped->keeps[BUILD] = spec->keeps[PROBE];
    swapped->keeps[PROBE] = spec->keeps[BUILD];
    swapped->sides[BUILD] = spec->sides[PROBE];
    swapped->sides[PROBE] = spec->sides[BUILD];
    memset(&swapped->branches, 0, sizeof swapped->branches);
    for (int i = 0; i < spec->branches.count; i++) {
        Branch branch = spec->branches.items[i];
        branch.filters[BUILD] = spec->branches.items[i].filters[PROBE];
        branch.filters[PROBE] = spec->branches.items[i].filters[BUILD];
        TRY(swap_comparisons(arena, &branch.keys, err));
        TRY(swap_comparisons(arena, &branch.ranges, err));
        TRY(LIST_PUSH(arena, swapped->branches, branch, err));
    }
    *out = swapped;
    return OK;
}
