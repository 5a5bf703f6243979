#include "plan/optimize/index_match.h"

#include "expr/make.h"

ColumnId scan_column_id(const ScanPlan *scan, int position) {
    for (int i = 0; i < scan->columns.count; i++)
        if (scan->columns.items[i].from.index == position) return scan->columns.items[i].id;
    return NO_COLUMN;
}

static bool is_column(const Expr *expr, ColumnId id) {
    return expr->kind == EXPR_COLUMN && expr->column == id;
}

/* The constant of a filter that reads as `column op constant`, or NULL. */
static const Expr *compared_constant(const Expr *filter, ColumnId id, CompareOp *op) {
    for (int side = 0; filter->kind == EXPR_COMPARE && side < 2; side++) {
        if (!is_column(filter->args[side], id) || !expr_is_known_constant(filter->args[!side]))
            continue;
        *op = side ? compare_mirror(filter->compare) : filter->compare;
        return filter->args[!side];
    }
    return NULL;
}

const Expr *scan_column_constant(const ScanPlan *scan, ColumnId id) {
    for (int i = 0; i < scan->filters.count; i++) {
        CompareOp op;
        const Expr *constant = compared_constant(scan->filters.items[i], id, &op);
        if (constant && is_equality(op)) return constant;
    }
    return NULL;
}

bool scan_finds_one_row(const ScanPlan *scan) {
    const TableSource *source = as_table_source(scan->source);
    for (int i = 0; source && i < source->indexes.count; i++) {
        const Index *index = &source->indexes.items[i]->index;
        bool fixed = index->unique;
        for (int k = 0; fixed && k < index->columns.count; k++)
            fixed =
                scan_column_constant(scan, scan_column_id(scan, index->columns.items[k].column));
        if (fixed) return true;
    }
    return false;
}

/* Whether the filter holds for just one value of the column, which may be NULL. */
static bool fixes_value(const Expr *filter, ColumnId id, Value *out) {
    CompareOp op;
    const Expr *constant = compared_constant(filter, id, &op);
    if (constant) {
        *out = constant->constant;
        return is_equality(op);
    }
    bool wraps_column = filter->arg_count == 1 && is_column(filter->args[0], id);
    *out = filter->kind == EXPR_IS_NULL ? value_null(filter->args[0]->type)
                                        : value_boolean(filter->kind != EXPR_NOT);
    return is_column(filter, id) ||
           (wraps_column && (filter->kind == EXPR_NOT || filter->kind == EXPR_IS_NULL));
}

typedef struct {
    Arena *arena;
    const ScanPlan *scan;
    const TableSource *source;
    IndexMatch *match;
    Value *equal;
    IndexKeys search;
    Value least, most;
    const Expr *list; /* an IN list, for the index's column `list_at` */
    int list_at;
} Matcher;

static Status use(Matcher *matcher, const Expr *filter, Error *err) {
    return LIST_PUSH(matcher->arena, matcher->match->conditions, filter, err);
}

/* Sets `*found` if a filter gives the index's next column one value, or a list of them. */
static Status match_equal(Matcher *matcher, int position, bool *found, Error *err) {
    const Exprs *filters = &matcher->scan->filters;
    ColumnId id = scan_column_id(matcher->scan, position);
    int at = matcher->search.equal_count;
    Value *value = &matcher->equal[at];
    *found = true;
    for (int i = 0; i < filters->count; i++) {
        if (!fixes_value(filters->items[i], id, value)) continue;
        *value = table_source_stored_value(matcher->source, position, *value);
        matcher->match->unique &= !value->is_null;
        matcher->match->fixed_count += !matcher->list;
        return use(matcher, filters->items[i], err);
    }
    for (int i = 0; !matcher->list && i < filters->count; i++) {
        if (filters->items[i]->kind != EXPR_IN_LIST || !is_column(filters->items[i]->args[0], id))
            continue;
        matcher->list = filters->items[i];
        matcher->list_at = at;
        return use(matcher, matcher->list, err);
    }
    *found = false;
    return OK;
}

static Status match_bounds(Matcher *matcher, int position, Error *err) {
    const Exprs *filters = &matcher->scan->filters;
    ColumnId id = scan_column_id(matcher->scan, position);
    for (int i = 0; i < filters->count; i++) {
        CompareOp op;
        const Expr *constant = compared_constant(filters->items[i], id, &op);
        if (!constant || !is_inequality(op)) continue;
        bool lower = op == COMPARE_GT || op == COMPARE_GE;
        IndexBound *bound = lower ? &matcher->search.least : &matcher->search.most;
        Value *value = lower ? &matcher->least : &matcher->most;
        if (bound->value) continue;
        *value = table_source_stored_value(matcher->source, position, constant->constant);
        *bound = (IndexBound){value, op == COMPARE_GE || op == COMPARE_LE};
        TRY(use(matcher, filters->items[i], err));
    }
    return OK;
}

static Status make_ranges(Matcher *matcher, Buffer *work, Error *err) {
    IndexMatch *match = matcher->match;
    const Index *index = &match->index->index;
    for (int i = 1; i < (matcher->list ? matcher->list->arg_count : 2); i++) {
        if (matcher->list) {
            Value value = matcher->list->args[i]->constant;
            if (value.is_null) continue;
            matcher->equal[matcher->list_at] = table_source_stored_value(
                matcher->source, index->columns.items[matcher->list_at].column, value);
        }
        IndexRange range;
        TRY(index_range(matcher->arena, work, index, &matcher->search, &range, err));
        TRY(LIST_PUSH(matcher->arena, match->ranges, range, err));
        match->exact &= range.exact;
    }
    index_ranges_tidy(&match->ranges);
    return OK;
}

Status index_match(Optimizer *optimizer, const ScanPlan *scan, const Object *index, IndexMatch *out,
                   Error *err) {
    Matcher matcher = {optimizer->plan->arena, scan, as_table_source(scan->source), .match = out};
    int column_count = index->index.columns.count;
    *out = (IndexMatch){.index = index, .exact = true, .unique = index->index.unique};
    TRY(ALLOC(optimizer->scratch, matcher.equal, column_count, err));
    matcher.search.equal = matcher.equal;
    for (bool found = true; found && matcher.search.equal_count < column_count;) {
        int position = index->index.columns.items[matcher.search.equal_count].column;
        TRY(match_equal(&matcher, position, &found, err));
        if (!found) TRY(match_bounds(&matcher, position, err));
        matcher.search.equal_count += found;
        out->unique &= found;
    }
    Buffer *work;
    TRY(buffer_create(optimizer->scratch, &work, err));
    return make_ranges(&matcher, work, err);
}

static bool is_fixed(const ScanPlan *scan, const IndexMatch *match, ColumnId id) {
    for (int i = 0; i < match->fixed_count; i++)
        if (scan_column_id(scan, match->index->index.columns.items[i].column) == id) return true;
    return scan_column_constant(scan, id) != NULL;
}

bool index_gives_order(const ScanPlan *scan, const IndexMatch *match, const SortKeys *order,
                       Direction *direction) {
    const TableSource *source = as_table_source(scan->source);
    const Index *index = &match->index->index;
    int next = match->fixed_count;
    bool tells_rows_apart = index->unique;
    *direction = FORWARD;
    for (int i = 0; i < index->columns.count; i++)
        tells_rows_apart &= source->base.columns[index->columns.items[i].column].facts.never_null;
    for (const SortKey *key = order->items; key < order->items + order->count; key++) {
        if (is_fixed(scan, match, key->column)) continue;
        if (next == index->columns.count) {
            if (tells_rows_apart) break;
            return false;
        }
        IndexColumn column = index->columns.items[next];
        Direction needed = key->descending == column.descending ? FORWARD : BACKWARD;
        if (scan_column_id(scan, column.column) != key->column ||
            (next++ > match->fixed_count && needed != *direction) ||
            (key->nulls_first != key->descending &&
             !source->base.columns[column.column].facts.never_null))
            return false;
        *direction = needed;
    }
    return index_is_in_order(&source->table->table, index, source->summary);
}
