/* stored_statistics.c: lets what ANALYZE has found stand in for facts, samples and guesses. */
#include "plan/optimize/value_counts.h"

#include <math.h>

/* A column with this many values per row is taken to gain values as the table grows. */
static const double GROWING_SHARE = 0.1;
/* A value is hot if it has this many times the rows of an average one. */
static const double HOT_RATIO = 2;

static double distinct_now(const ColumnStatistics *stored, double rows) {
    double distinct = (double)stored->distinct, share = distinct / (double)stored->rows;
    return fmax(fmin(share > GROWING_SHARE ? share * rows : distinct, rows), 1);
}

static Status copy_hot_values(Optimizer *optimizer, const ColumnStatistics *stored,
                              ColumnEstimate *column, Error *err) {
    HotValue *hot;
    TRY(ALLOC(optimizer->scratch, hot, MAX_HOT_VALUES, err));
    column->hot = hot;
    for (int i = 0; i < MIN(stored->frequent.count, MAX_HOT_VALUES); i++) {
        const FrequentValue *frequent = &stored->frequent.items[i];
        hot[i].share = (double)frequent->rows / (double)stored->rows;
        if (hot[i].share * (double)stored->distinct < HOT_RATIO) break;
        hash_values(&(Vector){.data = &frequent->value.as}, stored->type, 1, &hot[i].hash);
        column->hot_count++;
    }
    return OK;
}

static bool has_column(const ColumnStatistics *stored, const SourceColumn *column) {
    for (int i = 0; column && i < stored->columns.count; i++)
        if (strcmp(stored->columns.items[i], column->name) == 0) return true;
    return false;
}

Status use_stored_statistics(Optimizer *optimizer, const ScanPlan *scan, Error *err) {
    optimizer->plan->analyzed_tables += scan->statistics.count > 0;
    for (int i = 0; i < scan->statistics.count; i++) {
        const ColumnStatistics *stored = scan->statistics.items[i];
        for (int j = 0; j < scan->columns.count && stored->columns.count == 1 && stored->rows;
             j++) {
            ColumnId id = scan->columns.items[j].id;
            if (!has_column(stored, source_column_of(scan, id)) ||
                !type_equal(stored->type, column_type(optimizer, id)))
                continue;
            ColumnEstimate *column = column_estimate(optimizer, id);
            column->stored = stored;
            column->domain = distinct_now(stored, column->table_rows);
            column->measured = true;
            column->null_share = (double)stored->nulls / (double)stored->rows;
            if (type_storage(stored->type) == STORAGE_TEXT) column->text_bytes = stored->mean_bytes;
            TRY(copy_hot_values(optimizer, stored, column, err));
        }
    }
    return OK;
}

double stored_group_values(const Optimizer *optimizer, const ColumnId *ids, int count) {
    const PlanNode *origin = count > 1 ? column_estimate(optimizer, ids[0])->origin : NULL;
    for (int i = 0; origin && origin->kind == PLAN_SCAN && i < origin->scan.statistics.count; i++) {
        const ColumnStatistics *stored = origin->scan.statistics.items[i];
        bool same = stored->columns.count == count && stored->rows;
        for (int j = 0; same && j < count; j++)
            same = has_column(stored, source_column_of(&origin->scan, ids[j]));
        if (same) return distinct_now(stored, origin->scan.source->row_count);
    }
    return 0;
}
