#include "plan/tables.h"

#include <strings.h>

static Status add_numbered(Plan *plan, PlanTable table, int *out, Error *err) {
    table.alias = arena_printf(plan->arena, "%s#%d", table.alias, plan->tables.count + 1);
    TRY(ARENA_CHECK(plan->arena, table.alias, err));
    *out = plan->tables.count + 1;
    return LIST_PUSH(plan->arena, plan->tables, table, err);
}

Status plan_add_table(Plan *plan, const char *alias, int block, int earlier, int *out, Error *err) {
    PlanTable table = {.alias = alias ? alias : "subquery", .block = block};
    for (int i = earlier; i < plan->tables.count; i++) {
        const PlanTable *other = &plan->tables.items[i];
        if (other->block == block && strcasecmp(other->alias, table.alias) == 0)
            return add_numbered(plan, table, out, err);
    }
    *out = plan->tables.count + 1;
    return LIST_PUSH(plan->arena, plan->tables, table, err);
}

static int outermost(const Plan *plan, int table) {
    while (plan_table(plan, table)->parent) table = plan_table(plan, table)->parent;
    return table;
}

void plan_adopt_leaves(Plan *plan, PlanNode *tree, int table) {
    for (int i = 0; i < tree->inputs.count; i++)
        plan_adopt_leaves(plan, tree->inputs.items[i], table);
    if (tree->inputs.count) return;
    if (tree->table == 0) tree->table = table;
    int top = outermost(plan, tree->table);
    if (top != outermost(plan, table)) plan_table(plan, top)->parent = table;
}

typedef enum { NAME_FREE, NAME_TAKEN, NAME_OF_GROUP } NameUse;

static Status name_leaves(Plan *plan, PlanNode *node, NameUse *uses, Error *err) {
    for (int i = 0; i < node->inputs.count; i++)
        TRY(name_leaves(plan, node->inputs.items[i], uses, err));
    if (node->inputs.count) return OK;
    if (node->table == 0)
        return add_numbered(plan, (PlanTable){.alias = "rows", .block = 1}, &node->table, err);
    PlanTable own = *plan_table(plan, node->table);
    if (uses[node->table] == NAME_OF_GROUP) own.parent = node->table;
    if (uses[node->table] != NAME_FREE) return add_numbered(plan, own, &node->table, err);
    uses[node->table] = NAME_TAKEN;
    return OK;
}

Status plan_name_leaves(Plan *plan, Error *err) {
    NameUse *uses;
    TRY(ALLOC(plan->arena, uses, plan->tables.count + 1, err));
    for (int i = 0; i < plan->tables.count; i++) uses[plan->tables.items[i].parent] = NAME_OF_GROUP;
    TRY(name_leaves(plan, plan->root, uses, err));
    for (int i = 0; i < plan->shared.count; i++)
        TRY(name_leaves(plan, plan->shared.items[i], uses, err));
    return OK;
}

int plan_first_table(const PlanNode *tree) {
    int table = tree->table;
    for (int i = 0; i < tree->inputs.count && !table; i++)
        table = plan_first_table(tree->inputs.items[i]);
    return table;
}
