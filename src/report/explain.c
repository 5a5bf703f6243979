#include "report/explain.h"
#include "expr/analysis.h"
#include "store/table_source.h"
#include <inttypes.h>
#include <stdio.h>

typedef enum {
    FIELD_ID,
    FIELD_OPERATION,
    FIELD_ESTIMATE,
    /* Only with a profile. */
    FIELD_ROWS,
    FIELD_TIME,
    FIELD_MEMORY,
    FIELD_METHOD,
    FIELD_COUNT,
} Field;

static const char *const TITLES[FIELD_COUNT] = {"Id",   "Operation", "E-Rows", "A-Rows",
                                                "Time", "Memory",    "Method"};
static const char *const JOIN_NAMES[] = {
    [JOIN_INNER] = "INNER", [JOIN_LEFT] = "LEFT", [JOIN_RIGHT] = "RIGHT", [JOIN_FULL] = "FULL",
    [JOIN_SEMI] = "SEMI",   [JOIN_ANTI] = "ANTI", [JOIN_MARK] = "MARK",   [JOIN_SINGLE] = "SINGLE"};
static const char *const SET_NAMES[] = {[SET_UNION_ALL] = "UNION ALL",
                                        [SET_INTERSECT] = "INTERSECT",
                                        [SET_INTERSECT_ALL] = "INTERSECT ALL",
                                        [SET_EXCEPT] = "EXCEPT",
                                        [SET_EXCEPT_ALL] = "EXCEPT ALL"};
static const char *const COMPARE_NAMES[] = {[COMPARE_EQ] = "=",
                                            [COMPARE_NE] = "<>",
                                            [COMPARE_LT] = "<",
                                            [COMPARE_LE] = "<=",
                                            [COMPARE_GT] = ">",
                                            [COMPARE_GE] = ">=",
                                            [COMPARE_NOT_DISTINCT] = "IS NOT DISTINCT FROM",
                                            [COMPARE_DISTINCT] = "IS DISTINCT FROM"};

typedef struct {
    const PlanNode *node; /* NULL for the titles */
    const char *cells[FIELD_COUNT];
} Line;

typedef struct {
    Arena *scratch;
    const Profile *profile;
    const char **names; /* by ColumnId */
    LIST(Line) lines;
    Buffer *out;
    int id_width;
} Explainer;

static const NodeProfile *counters_of(const Explainer *explainer, const PlanNode *node) {
    const Profile *profile = explainer->profile;
    return profile && profile->nodes[node->id].starts > 0 ? &profile->nodes[node->id] : NULL;
}

static const char *join_method(const JoinPlan *join) {
    if (join->looks_up) return "INDEX JOIN";
    if (join->nearest) return "ASOF JOIN";
    const JoinBranch *first = &join->branches.items[0];
    return first->keys.count ? "HASH JOIN" : first->ranges.count ? "RANGE JOIN" : "LOOP JOIN";
}

static const char *lock_name(const LockPlan *lock) {
    static const char *const NAMES[2][3] = {
        {"FOR SHARE", "FOR SHARE NOWAIT", "FOR SHARE SKIP LOCKED"},
        {"FOR UPDATE", "FOR UPDATE NOWAIT", "FOR UPDATE SKIP LOCKED"}};
    LockRequest request = lock->targets.items[0].request;
    return NAMES[request.mode][request.policy];
}

/* Whether a limit over the node stops the reading of a stored table, rather than cutting a result.
 */
static bool is_read_on_demand(const PlanNode *node) {
    while (node->kind == PLAN_PROJECT) node = node->inputs.items[0];
    return node->kind == PLAN_LOCK || (node->kind == PLAN_SCAN && node->inputs.count);
}

/* NULL when memory is out. */
static const char *operation_name(Arena *arena, const PlanNode *node) {
    switch (node->kind) {
    case PLAN_SCAN: {
        const char *name = node->scan.source->name, *alias = node->scan.alias;
        bool aliased = alias && *alias && strcmp(alias, name) != 0;
        return arena_printf(arena, "%s %s%s%s",
                            node->inputs.count ? "TABLE ACCESS BY INDEX ROWID" : "SCAN", name,
                            aliased ? " " : "", aliased ? alias : "");
    }
    case PLAN_INDEX_SCAN: {
        const IndexAccess *access = node->index_scan.access;
        return arena_printf(arena, "INDEX RANGE SCAN %s%s",
                            access->direction == BACKWARD ? "DESCENDING " : "",
                            access->index->name);
    }
    case PLAN_LOCK: return lock_name(&node->lock);
    case PLAN_VALUES: return node->values.row_count ? "VALUES" : "NO ROWS";
    case PLAN_FILTER: return "FILTER";
    case PLAN_PROJECT: return "PROJECT";
    case PLAN_JOIN:
        return arena_printf(arena, "%s %s", join_method(&node->join), JOIN_NAMES[node->join.kind]);
    case PLAN_AGGREGATE:
        if (node->aggregate.keys.count == 0) return "AGGREGATE";
        return node->aggregate.aggregates.count ? "GROUP BY" : "DISTINCT";
    case PLAN_WINDOW: return "WINDOW";
    case PLAN_SORT:
        if (node->sort.limit == NO_LIMIT) return "SORT";
        return arena_printf(arena, "TOP %" PRIu64, node->sort.limit);
    case PLAN_LIMIT: {
        LimitPlan limit = node->limit;
        if (limit.limit == NO_LIMIT) return arena_printf(arena, "OFFSET %" PRIu64, limit.offset);
        if (limit.offset == 0 && is_read_on_demand(node->inputs.items[0]))
            return arena_printf(arena, "COUNT STOPKEY %" PRIu64, limit.limit);
        if (limit.offset == 0) return arena_printf(arena, "LIMIT %" PRIu64, limit.limit);
        return arena_printf(arena, "LIMIT %" PRIu64 " OFFSET %" PRIu64, limit.limit, limit.offset);
    }
    case PLAN_SET: return SET_NAMES[node->set.kind];
    case PLAN_SHARED_SCAN:
        return arena_printf(arena, "READ %s (rows of %d)",
                            node->shared.name ? node->shared.name : "subquery",
                            node->shared.producer->id);
    case PLAN_RECURSION: return node->set.distinct ? "RECURSIVE UNION" : "RECURSIVE UNION ALL";
    }
    return "";
}

static const char *spell_bytes(Arena *arena, size_t bytes) {
    if (bytes == 0) return "";
    if (bytes < 1000000) return arena_printf(arena, "%zu kB", (bytes + 999) / 1000);
    return arena_printf(arena, "%.1f MB", (double)bytes / 1e6);
}

static Status add_line(Explainer *explainer, const PlanNode *node, int depth, const char *role,
                       Error *err) {
    Arena *arena = explainer->scratch;
    const NodeProfile *counters = counters_of(explainer, node);
    const char *name = operation_name(arena, node);
    TRY(ARENA_CHECK(arena, name, err));
    double estimate = node->estimated_rows;
    Line line = {node,
                 {arena_printf(arena, "%d", node->id),
                  arena_printf(arena, "%*s%s%s", 2 * depth, "", role, name),
                  arena_printf(arena, estimate < 1e15 ? "%.0f" : "%.1e", estimate), "", "", "",
                  "not run"}};
    if (counters) {
        line.cells[FIELD_ROWS] = arena_printf(arena, "%" PRIu64, counters->rows);
        line.cells[FIELD_TIME] = arena_printf(arena, "%.2f ms", (double)counters->time_ns / 1e6);
        line.cells[FIELD_MEMORY] = spell_bytes(arena, counters->memory_bytes);
        line.cells[FIELD_METHOD] = counters->method ? counters->method : "";
    }
    for (Field field = 0; field < FIELD_COUNT; field++)
        TRY(ARENA_CHECK(arena, line.cells[field], err));
    return LIST_PUSH(arena, explainer->lines, line, err);
}

static Status add_lines(Explainer *explainer, const PlanNode *node, int depth, const char *role,
                        Error *err) {
    TRY(add_line(explainer, node, depth, role, err));
    if (node->kind != PLAN_JOIN) {
        for (int i = 0; i < node->inputs.count; i++)
            TRY(add_lines(explainer, node->inputs.items[i], depth + 1, "", err));
        return OK;
    }
    /* The sides of an inner join are alike; otherwise the reader must know which is which. */
    static const char *const ROLES[2][3] = {{"build left: ", "build right: ", "build: "},
                                            {"probe left: ", "probe right: ", "probe: "}};
    const NodeProfile *counters = counters_of(explainer, node);
    int build = (int)(counters ? counters->join.build : node->join.build);
    if (node->join.looks_up) {
        TRY(add_lines(explainer, node->inputs.items[build], depth + 1, "", err));
        return add_lines(explainer, node->inputs.items[!build], depth + 1, "", err);
    }
    bool alike = node->join.kind == JOIN_INNER && !node->join.nearest;
    for (int probes = 0; probes < 2; probes++) {
        int side = build ^ probes;
        TRY(add_lines(explainer, node->inputs.items[side], depth + 1,
                      ROLES[probes][alike ? 2 : side], err));
    }
    return OK;
}

/* In characters, taking each as one column wide. */
static int text_width(const char *text) {
    int width = 0;
    for (; *text; text++) width += ((unsigned char)*text & 0xc0) != 0x80;
    return width;
}

static Status write_table(Explainer *explainer, Error *err) {
    Buffer *out = explainer->out;
    Field field_count = explainer->profile ? FIELD_COUNT : FIELD_ROWS;
    int widths[FIELD_COUNT] = {0};
    for (int i = 0; i < explainer->lines.count; i++)
        for (Field field = 0; field < field_count; field++)
            widths[field] = MAX(widths[field], text_width(explainer->lines.items[i].cells[field]));
    explainer->id_width = widths[FIELD_ID];
    for (int i = 0; i < explainer->lines.count; i++) {
        for (Field field = 0; field < field_count; field++) {
            const char *cell = explainer->lines.items[i].cells[field];
            int padding = widths[field] - text_width(cell);
            int before = field == FIELD_OPERATION || field == FIELD_METHOD ? 0 : padding;
            TRY(buffer_printf(out, err, "%*s%s%*s", before, "", cell, padding - before + 2, ""));
        }
        while (out->data[out->length - 1] == ' ') out->length--;
        TRY(buffer_printf(out, err, "\n"));
    }
    return OK;
}

static Status begin_detail(const Explainer *explainer, const PlanNode *node, const char *label,
                           Error *err) {
    return buffer_printf(explainer->out, err, "%*d  %s: ", explainer->id_width, node->id, label);
}

/* Writes nothing for a NULL condition. */
static Status write_condition(const Explainer *explainer, const PlanNode *node, const char *label,
                              const Expr *condition, Error *err) {
    if (!condition) return OK;
    TRY(begin_detail(explainer, node, label, err));
    TRY(expr_print(explainer->out, condition, explainer->names, err));
    return buffer_printf(explainer->out, err, "\n");
}

static Status write_comparisons(const Explainer *explainer, const PlanNode *node, const char *label,
                                const JoinComparisons *comparisons, Error *err) {
    if (comparisons->count == 0) return OK;
    TRY(begin_detail(explainer, node, label, err));
    for (int i = 0; i < comparisons->count; i++) {
        const JoinComparison *comparison = &comparisons->items[i];
        TRY(expr_print(explainer->out, comparison->sides[SIDE_LEFT], explainer->names, err));
        TRY(buffer_printf(explainer->out, err, " %s ", COMPARE_NAMES[comparison->op]));
        TRY(expr_print(explainer->out, comparison->sides[SIDE_RIGHT], explainer->names, err));
        TRY(buffer_printf(explainer->out, err, i + 1 < comparisons->count ? " AND " : "\n"));
    }
    return OK;
}

static Status write_columns(const Explainer *explainer, const PlanNode *node, const char *label,
                            const ColumnIds *columns, Error *err) {
    if (columns->count == 0) return OK;
    TRY(begin_detail(explainer, node, label, err));
    for (int i = 0; i < columns->count; i++)
        TRY(buffer_printf(explainer->out, err, "%s%s", explainer->names[columns->items[i]],
                          i + 1 < columns->count ? ", " : "\n"));
    return OK;
}

static Status write_order(const Explainer *explainer, const PlanNode *node, const SortKeys *keys,
                          Error *err) {
    if (keys->count == 0) return OK;
    TRY(begin_detail(explainer, node, "order", err));
    for (int i = 0; i < keys->count; i++) {
        SortKey key = keys->items[i];
        const char *nulls = key.nulls_first ? " NULLS FIRST" : " NULLS LAST";
        TRY(buffer_printf(explainer->out, err, "%s%s%s%s", explainer->names[key.column],
                          key.descending ? " DESC" : "",
                          key.nulls_first == key.descending ? "" : nulls,
                          i + 1 < keys->count ? ", " : "\n"));
    }
    return OK;
}

static Status write_branch(const Explainer *explainer, const PlanNode *node, int number,
                           Error *err) {
    const JoinBranch *branch = &node->join.branches.items[number];
    static const char *const PARTS[] = {"keys", "range", "left filter", "right filter", "residual"};
    char labels[COUNT_OF(PARTS)][48], prefix[32] = "";
    if (node->join.branches.count > 1)
        snprintf(prefix, sizeof prefix, "branch %d%s ", number + 1,
                 branch->unknown ? " (unknown)" : "");
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        snprintf(labels[i], sizeof labels[i], "%s%s", prefix, PARTS[i]);
    TRY(write_comparisons(explainer, node, labels[0], &branch->keys, err));
    TRY(write_comparisons(explainer, node, labels[1], &branch->ranges, err));
    TRY(write_condition(explainer, node, labels[2], branch->filters[SIDE_LEFT], err));
    TRY(write_condition(explainer, node, labels[3], branch->filters[SIDE_RIGHT], err));
    return write_condition(explainer, node, labels[4], branch->residual, err);
}

static Status write_join(const Explainer *explainer, const PlanNode *node, Error *err) {
    if (node->join.looks_up)
        return write_condition(explainer, node, "residual", node->join.condition, err);
    for (int i = 0; i < node->join.branches.count; i++) TRY(write_branch(explainer, node, i, err));
    const NodeProfile *counters = counters_of(explainer, node);
    if (!counters) return OK;
    TRY(begin_detail(explainer, node, "built", err));
    return buffer_printf(
        explainer->out, err, "%" PRIu64 " rows, %" PRIu64 " bytes; probed with %" PRIu64 " rows\n",
        counters->join.sides[counters->join.build].arrived.rows, counters->join.build_bytes,
        counters->join.sides[!counters->join.build].arrived.rows);
}

static Status write_scan(const Explainer *explainer, const PlanNode *node, Error *err) {
    TRY(write_columns(explainer, node, "columns", &node->output, err));
    for (int i = 0; i < node->scan.filters.count; i++)
        TRY(write_condition(explainer, node, "filter", node->scan.filters.items[i], err));
    const NodeProfile *counters = counters_of(explainer, node);
    if (!counters || node->inputs.count) return OK;
    const ScanProfile *scan = &counters->scan;
    for (int i = 0; i < scan->join_filters.count; i++) {
        const JoinFilterProfile *filter = &scan->join_filters.items[i];
        TRY(begin_detail(explainer, node, "join filter", err));
        TRY(buffer_printf(explainer->out, err,
                          "%s from %d passed %" PRIu64 " of %" PRIu64 " rows%s\n",
                          explainer->profile->nodes[filter->join_id].join.filter.method,
                          filter->join_id, filter->rows_passed, filter->rows_tested,
                          filter->rows_untested ? ", then switched off" : ""));
    }
    TRY(begin_detail(explainer, node, "read", err));
    return buffer_printf(explainer->out, err,
                         "%" PRIu64 " rows; skipped %" PRIu64 " of %" PRIu64 " morsels\n",
                         scan->rows_read, scan->morsels_skipped, scan->morsels);
}

static Status write_lock(const Explainer *explainer, const PlanNode *node, Error *err) {
    const NodeProfile *counters = counters_of(explainer, node);
    if (!counters) return OK;
    TRY(begin_detail(explainer, node, "locks", err));
    return buffer_printf(explainer->out, err,
                         "tried %" PRIu64 " rows, skipped %" PRIu64 "; %" PRIu64 " had changed\n",
                         counters->lock.rows_tried, counters->lock.rows_skipped,
                         counters->lock.rows_changed);
}

static Status write_details(const Explainer *explainer, const PlanNode *node, Error *err) {
    switch (node->kind) {
    case PLAN_SCAN: return write_scan(explainer, node, err);
    case PLAN_INDEX_SCAN:
        for (int i = 0; i < node->index_scan.conditions.count; i++)
            TRY(write_condition(explainer, node, "access", node->index_scan.conditions.items[i],
                                err));
        return OK;
    case PLAN_LOCK: return write_lock(explainer, node, err);
    case PLAN_FILTER: return write_condition(explainer, node, "filter", node->filter, err);
    case PLAN_PROJECT:
        for (int i = 0; i < node->project.columns.count; i++)
            TRY(write_condition(explainer, node, "computes", node->project.columns.items[i].expr,
                                err));
        return OK;
    case PLAN_JOIN: return write_join(explainer, node, err);
    case PLAN_AGGREGATE: return write_columns(explainer, node, "group", &node->aggregate.keys, err);
    case PLAN_WINDOW:
        TRY(write_columns(explainer, node, "partition", &node->window.partition, err));
        return write_order(explainer, node, &node->window.order, err);
    case PLAN_SORT: return write_order(explainer, node, &node->sort.keys, err);
    default: return OK;
    }
}

Status explain_plan(Arena *scratch, const Plan *plan, const Profile *profile, Buffer *out,
                    Error *err) {
    Explainer explainer = {.scratch = scratch, .profile = profile, .out = out};
    TRY(ALLOC(scratch, explainer.names, plan->columns.count + 1, err));
    for (int i = 0; i < plan->columns.count; i++) explainer.names[i] = plan->columns.items[i].name;

    Line titles = {0};
    memcpy(titles.cells, TITLES, sizeof TITLES);
    TRY(LIST_PUSH(scratch, explainer.lines, titles, err));
    TRY(add_lines(&explainer, plan->root, 0, "", err));
    for (int i = 0; i < plan->shared.count; i++)
        TRY(add_lines(&explainer, plan->shared.items[i], 0, "shared: ", err));
    TRY(write_table(&explainer, err));

    TRY(buffer_printf(out, err, "\n"));
    size_t table_end = out->length;
    for (int i = 1; i < explainer.lines.count; i++)
        TRY(write_details(&explainer, explainer.lines.items[i].node, err));
    if (out->length == table_end) out->data[--out->length] = '\0';
    return OK;
}
