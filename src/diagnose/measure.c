#include "diagnose/measure.h"

#include <stdio.h>
#include <xxhash.h>

#include "column/spelling.h"
#include "exec/execution.h"

typedef struct {
    Sink sink;
    const Schema *columns;
    _Atomic uint64_t sums[2];
} DigestSink;

static size_t spell_comparably(const Value *value, char text[SPELLING_MAX_BYTES]) {
    if (type_is_float(value->type)) /* adding zero makes -0 into 0 */
        return (size_t)snprintf(text, SPELLING_MAX_BYTES, "%.12g", value->as.real + 0.0);
    size_t length = spelling_format(value->type, &value->as, text);
    if (value->type.id != TYPE_NUMERIC || !value->type.scale) return length;
    while (text[length - 1] == '0') length--;
    return length - (text[length - 1] == '.');
}

static XXH128_hash_t hash_value(const Value *value, XXH128_hash_t before) {
    uint64_t seed = before.low64 ^ before.high64;
    if (value->is_null) return XXH3_128bits_withSeed("", 0, ~seed);
    if (type_storage(value->type) == STORAGE_TEXT)
        return XXH3_128bits_withSeed(text_data(&value->as.text), value->as.text.length, seed);
    char text[SPELLING_MAX_BYTES];
    return XXH3_128bits_withSeed(text, spell_comparably(value, text), seed);
}

static Status digest_batch(Sink *sink, int worker_id, size_t morsel, const Batch *batch,
                           Error *err) {
    (void)worker_id, (void)morsel, (void)err;
    DigestSink *digest = (DigestSink *)sink;
    uint64_t low = 0, high = 0;
    for (uint32_t row = 0; digest->columns && row < batch->count; row++) {
        XXH128_hash_t hash = {0};
        for (int i = 0; i < digest->columns->count; i++) {
            Value value = vector_value(&batch->columns[i], digest->columns->items[i].type, row);
            hash = hash_value(&value, hash);
        }
        low += hash.low64;
        high += hash.high64;
    }
    digest->sums[0] += low;
    digest->sums[1] += high;
    return OK;
}

static void add_node(void *context, const PlanNode *node) {
    RunFigures *figures = context;
    const NodeProfile *counts = &figures->profile->nodes[node->id];
    figures->has_empty_step |= !counts->rows;
    figures->temp_bytes += counts->temp_bytes;
    figures->memory_bytes += MAX(counts->memory_bytes, counts->area.peak_bytes);
    for (int i = 0; i < counts->scan.join_filters.count; i++) {
        const JoinFilterProfile *filter = &counts->scan.join_filters.items[i];
        figures->filter_tested += filter->rows_tested;
        figures->filter_removed += filter->rows_tested - filter->rows_passed;
    }
    if (node->kind != PLAN_JOIN) return;
    figures->build_bytes += counts->join.build_bytes;
    figures->joined_rows += counts->rows;
}

Status measure_plan(Query *query, const Plan *plan, RunFigures *out, RowDigest *digest,
                    Error *err) {
    static const SinkOps ops = {.write = digest_batch};
    DigestSink *sink;
    Execution *execution;
    TRY(ALLOC(query->arena, sink, 1, err));
    sink->sink.ops = &ops;
    sink->columns = digest ? &plan->result : NULL;
    TRY(execution_create(query, plan, &execution, err));
    *out = (RunFigures){.plan = plan, .profile = execution_profile(execution)};
    TRY(execution_write(execution, &sink->sink, &out->rows, err));
    plan_visit(plan, add_node, out);
    if (digest) *digest = (RowDigest){{sink->sums[0], sink->sums[1]}};
    return OK;
}

const char *plan_table_names(Arena *arena, const PlanNode *node) {
    if (node->kind == PLAN_SCAN)
        return node->scan.alias ? node->scan.alias : node->scan.source->name;
    if (node->kind == PLAN_SHARED_SCAN && node->shared.name) return node->shared.name;
    const char *names = node->inputs.count ? NULL : "VALUES";
    for (int i = 0; i < node->inputs.count; i++) {
        const char *more = plan_table_names(arena, node->inputs.items[i]);
        names = i && more ? arena_printf(arena, "%s, %s", names, more) : more;
        if (!names) break;
    }
    return names;
}

static void visit_tree(const PlanNode *node, void (*visit)(void *, const PlanNode *),
                       void *context) {
    for (int i = 0; i < node->inputs.count; i++) visit_tree(node->inputs.items[i], visit, context);
    visit(context, node);
}

void plan_visit(const Plan *plan, void (*visit)(void *, const PlanNode *), void *context) {
    for (int i = 0; i < plan->shared.count; i++) visit_tree(plan->shared.items[i], visit, context);
    visit_tree(plan->root, visit, context);
}
