/* join.c: opens a join: settles its sides, builds the table, and offers its filter to the probe. */
#include "exec/filter_placement.h"
#include "exec/join/kept_rows.h"
#include "exec/join/probe.h"
#include "exec/opener.h"
#include "exec/project.h"
#include "expr/analysis.h"

typedef struct {
    Opener *opener;
    Arena *arena;
    const PlanNode *node;
    JoinSpec *spec;
    Side sides[2];           /* by Role */
    Projections computed[2]; /* by Role: keys, ranges and filters that are not plain columns */
} JoinOpening;

static const PlanNode *input_of(const JoinOpening *join, Role role) {
    return join->node->inputs.items[join->sides[role]];
}

static Keep keep_of(JoinKind kind, Side side) {
    if (kind == JOIN_FULL) return KEEP_PADDED;
    if (side == SIDE_RIGHT) return kind == JOIN_RIGHT ? KEEP_PADDED : KEEP_NONE;
    switch (kind) {
    case JOIN_LEFT:
    case JOIN_SINGLE: return KEEP_PADDED;
    case JOIN_SEMI: return KEEP_MATCHED;
    case JOIN_ANTI: return KEEP_UNMATCHED;
    case JOIN_MARK: return KEEP_MARKED;
    default: return KEEP_NONE;
    }
}

/* The column of that side which holds `expr`. */
static Status column_for(JoinOpening *join, Role role, const Expr *expr, ColumnId *out,
                         Error *err) {
    if (expr == NULL || expr->kind == EXPR_COLUMN) {
        *out = expr ? expr->column : NO_COLUMN;
        return OK;
    }
    Projections *computed = &join->computed[role];
    for (int i = 0; i < computed->count; i++) {
        if (!expr_equal(computed->items[i].expr, expr)) continue;
        *out = computed->items[i].id;
        return OK;
    }
    *out = join->opener->next_column++;
    return LIST_PUSH(join->arena, *computed, ((Projection){*out, expr}), err);
}

static Status add_comparison(JoinOpening *join, const JoinComparison *planned,
                             ColumnComparisons *list, Error *err) {
    ColumnComparison comparison = {
        .op = join->sides[BUILD] == SIDE_LEFT ? planned->op : compare_mirror(planned->op)};
    for (Role role = BUILD; role <= PROBE; role++)
        TRY(column_for(join, role, planned->sides[join->sides[role]], &comparison.columns[role],
                       err));
    return LIST_PUSH(join->arena, *list, comparison, err);
}

static Status comparison_expr(Arena *arena, ColumnComparison comparison, Type type,
                              const Expr **out, Error *err) {
    const Expr *build, *probe;
    TRY(expr_column(arena, comparison.columns[BUILD], type, &build, err));
    TRY(expr_column(arena, comparison.columns[PROBE], type, &probe, err));
    return expr_compare(arena, comparison.op, build, probe, out, err);
}

static Status add_branch(JoinOpening *join, const JoinBranch *planned, Error *err) {
    Arena *arena = join->arena;
    Branch branch = {.unknown = planned->unknown};
    Exprs checks = {0};
    for (int i = 0; i < planned->keys.count; i++)
        TRY(add_comparison(join, &planned->keys.items[i], &branch.keys, err));
    for (int i = 0; i < planned->ranges.count; i++) {
        const Expr *check;
        TRY(add_comparison(join, &planned->ranges.items[i], &branch.ranges, err));
        TRY(comparison_expr(arena, branch.ranges.items[i], planned->ranges.items[i].sides[0]->type,
                            &check, err));
        TRY(LIST_PUSH(arena, checks, check, err));
    }
    TRY(expr_collect_conjuncts(arena, planned->residual, &checks, err));
    if (checks.count)
        TRY(expr_connect(arena, EXPR_AND, checks.items, checks.count, &branch.residual, err));
    for (Role role = BUILD; role <= PROBE; role++)
        TRY(column_for(join, role, planned->filters[join->sides[role]], &branch.filters[role],
                       err));
    return LIST_PUSH(arena, join->spec->branches, branch, err);
}

/* Whether the facts leave room for a row that meets `condition`, which may be NULL. */
static Status may_hold(Arena *arena, const Expr *condition, const Schema *schema, bool *out,
                       Error *err) {
    *out = true;
    if (condition == NULL) return OK;
    Bounds *bounds;
    TRY(ALLOC(arena, bounds, (size_t)schema->count, err));
    for (int i = 0; i < schema->count; i++)
        bounds[i].never_null = schema->items[i].facts.never_null;
    *out = expr_may_hold(condition, schema, bounds);
    return OK;
}

static Status describe_join(JoinOpening *join, const Schema *build, Error *err) {
    const JoinPlan *plan = &join->node->join;
    TRY(ALLOC(join->arena, join->spec, 1, err));
    *join->spec = (JoinSpec){
        .gives_pairs =
            plan->kind != JOIN_SEMI && plan->kind != JOIN_ANTI && plan->kind != JOIN_MARK,
        .keeps = {keep_of(plan->kind, join->sides[BUILD]), keep_of(plan->kind, join->sides[PROBE])},
        .single_partner = plan->kind == JOIN_SINGLE,
        .nearest = plan->nearest,
        .mark = plan->kind == JOIN_MARK ? plan->mark : NO_COLUMN,
        .output = join->node->output,
        .profile = opener_profile(join->opener, join->node),
    };
    for (int unknown = 0; unknown < 2; unknown++)
        for (int i = 0; i < plan->branches.count; i++) {
            const JoinBranch *branch = &plan->branches.items[i];
            bool possible;
            TRY(may_hold(join->arena, branch->filters[join->sides[BUILD]], build, &possible, err));
            if (possible && branch->unknown == unknown) TRY(add_branch(join, branch, err));
        }
    return OK;
}

static Status add_computed_columns(const JoinOpening *join, Role role, Stream *stream, Error *err) {
    const Projections *computed = &join->computed[role];
    if (computed->count == 0) return OK;
    Projections all = {0};
    for (int i = 0; i < stream->schema.count; i++)
        TRY(projections_add_copy(stream, &all, stream->schema.items[i].id,
                                 stream->schema.items[i].id, err));
    for (int i = 0; i < computed->count; i++)
        TRY(LIST_PUSH(stream->arena, all, computed->items[i], err));
    return stream_project(stream, all, NULL, err);
}

/* The join's filter as the probe side sees it; without keys if it cannot have one. */
static Status place_own_filter(const JoinOpening *join, PlacedFilter *out, Error *err) {
    const JoinPlan *plan = &join->node->join;
    Keep keep = join->spec->keeps[PROBE];
    *out = (PlacedFilter){.only_removes = plan_node_can_fail(join->node)};
    if (plan->branches.count != 1 || join->spec->branches.count != 1) return OK;
    const JoinComparisons *keys = &plan->branches.items[0].keys;
    if ((keep != KEEP_NONE && keep != KEEP_MATCHED) || keys->count > JOIN_FILTER_MAX_KEYS)
        return OK;
    Exprs exprs = {0};
    for (int i = 0; i < keys->count; i++) {
        const Expr *key = keys->items[i].sides[join->sides[PROBE]];
        if (!filter_key_can_move(key)) return OK;
        TRY(LIST_PUSH(join->arena, exprs, key, err));
    }
    out->keys = exprs;
    return OK;
}

/* A Bloom filter costs about a tenth of the build. It is always made for a small one, and else if
 * the probe side seems to have many keys that the build lacks. */
static bool bloom_may_pay(const JoinOpening *join, const PlacedFilter *placed, double build_rows) {
    enum { SMALL_BUILD_ROWS = 1 << 18 };
    if (placed->keys.count == 0) return false;
    if (build_rows <= SMALL_BUILD_ROWS) return true;
    double probe_keys = input_of(join, PROBE)->estimated_rows / 2;
    const Expr *key = placed->keys.items[0];
    if (placed->keys.count == 1 && key->kind == EXPR_COLUMN) {
        double distinct = join->opener->plan->columns.items[key->column].facts.distinct;
        if (distinct > 0) probe_keys = MIN(distinct, 2 * probe_keys);
    }
    return probe_keys > 2 * build_rows;
}

static Status build_table(JoinOpening *join, PlacedFilters filters, JoinTable **out, Error *err) {
    Opener *opener = join->opener;
    const PlanNode *input = input_of(join, BUILD);
    Arena *arena;
    Stream stream;
    TRY(filters_through_join(join->arena, filters, join->node, join->sides[BUILD], &filters, err));
    TRY(arena_create_child(join->arena, &arena, err));
    TRY(open_node(opener, arena, input, filters, &stream, err));
    TRY(describe_join(join, &stream.schema, err));
    TRY(add_computed_columns(join, BUILD, &stream, err));
    opener_name_columns(opener, &stream.schema);
    TRY(join_table_create(opener->query, join->arena, join->spec, &stream.schema,
                          input->estimated_rows, out, err));
    PipelineEnd end = {.sink = join_table_sink(*out), .profile = join->spec->profile};
    TRY(stream_write(&stream, end, opener->profile, &join->spec->profile->join.build_rows, err));
    arena_destroy(arena);
    return OK;
}

static Status seal_table(const JoinOpening *join, JoinTable *table, bool with_bloom, Error *err) {
    NodeProfile *profile = join->spec->profile;
    uint64_t start_ns = clock_ns();
    TRY(join_table_seal(table, with_bloom, err));
    profile->time_ns += clock_ns() - start_ns;
    profile->join.build = join->sides[BUILD];
    profile->join.build_bytes = table->bytes;
    profile->memory_bytes = MAX(profile->memory_bytes, join_table_memory(table));
    profile->method = join_table_method(table);
    return OK;
}

static Status open_probe(JoinOpening *join, const JoinTable *table, PlacedFilter own,
                         PlacedFilters filters, Stream *out, Error *err) {
    const PlanNode *input = input_of(join, PROBE);
    Keep keep = join->spec->keeps[PROBE];
    if (table->row_count == 0 && (keep == KEEP_NONE || keep == KEEP_MATCHED))
        return open_empty(join->opener, join->arena, &input->output, out, err);
    TRY(filters_through_join(join->arena, filters, join->node, join->sides[PROBE], &filters, err));
    if (own.keys.count) {
        JoinFilter *filter;
        TRY(ALLOC(join->arena, filter, 1, err));
        *filter =
            (JoinFilter){join->node->id, &table->branches[0].coder, &table->branches[0].index};
        own.filter = filter;
        TRY(LIST_PUSH(join->arena, filters, own, err));
    }
    return open_node(join->opener, join->arena, input, filters, out, err);
}

Status open_join(Opener *opener, Arena *arena, const PlanNode *node, PlacedFilters filters,
                 Stream *out, Error *err) {
    Side build = node->join.build;
    JoinOpening join = {opener, arena, node, .sides = {build, (Side)!build}};
    JoinTable *table;
    PlacedFilter own;
    TRY(build_table(&join, filters, &table, err));
    TRY(place_own_filter(&join, &own, err));
    TRY(seal_table(&join, table, bloom_may_pay(&join, &own, (double)table->row_count), err));
    TRY(open_probe(&join, table, own, filters, out, err));
    TRY(add_computed_columns(&join, PROBE, out, err));
    TRY(stream_probe(out, table, err));
    return join.spec->keeps[BUILD] == KEEP_NONE ? OK : stream_add_kept_rows(out, table, err);
}
