/* estimate_scans.c: the estimates that all others start from. */
#include "plan/optimize/estimate.h"
#include <math.h>

static void estimate_from_facts(Optimizer *optimizer, const PlanNode *node, PlanScanColumn column) {
    const SourceColumn *source = &node->scan.source->columns[column.from.index];
    const ColumnFacts *facts = &source->facts;
    double rows = fmax(node->scan.source->row_count, 1);
    ColumnEstimate estimate = {
        .origin = node, .table_rows = rows, .domain = rows, .text_bytes = facts->text_bytes};
    if (facts->has_range && facts->min <= facts->max && !column.from.as_written) {
        estimate.has_range = true;
        estimate.min = (double)facts->min;
        estimate.max = (double)facts->max;
        double span = estimate.max - estimate.min + 1;
        estimate.domain = fmin(rows, span);
        /* A range of exactly as many values as rows is a key, and a far smaller one is filled. */
        estimate.measured = span == rows || span <= rows / 2;
    }
    if (column_type(optimizer, column.id).id == TYPE_BOOLEAN) estimate.domain = 2;
    if (facts->distinct > 0) {
        estimate.domain = fmax(fmin(estimate.domain, facts->distinct), 1);
        estimate.measured = true;
    }
    *column_estimate(optimizer, column.id) = estimate;
}

static Status estimate_scan(Optimizer *optimizer, PlanNode **slot, Error *err) {
    PlanNode *node = *slot;
    if (node->kind != PLAN_SCAN) return rewrite_inputs(optimizer, node, estimate_scan, err);
    const ScanPlan *scan = &node->scan;
    for (int i = 0; i < scan->columns.count; i++)
        estimate_from_facts(optimizer, node, scan->columns.items[i]);
    node->estimated_rows =
        fmax(1, scan->source->row_count * conditions_selectivity(optimizer, scan->filters.items,
                                                                 scan->filters.count, NULL));
    for (int i = 0; i < scan->columns.count; i++) {
        ColumnEstimate *column = column_estimate(optimizer, scan->columns.items[i].id);
        column->distinct =
            distinct_after_thinning(column->domain, column->table_rows, node->estimated_rows);
    }
    return OK;
}

Status estimate_scans(Optimizer *optimizer, Error *err) {
    TRY(estimate_new_columns(optimizer, err));
    return rewrite_trees(optimizer, estimate_scan, err);
}
