/* hint_reading.c: finds out what each hint is, and which tables it names. */
#include "base/suggest.h"
#include "plan/optimize/hints.h"
#include "plan/tables.h"
#include "sql/hints.h"

#include <stdlib.h>
#include <strings.h>

/* Each takes time in proportion to the plan's size. */
enum { MAX_HINT_TABLES = 4000 };

static const struct {
    const char *name;
    HintKind kind;
} KNOWN[] = {
    {"LEADING", HINT_LEADING},
    {"ORDERED", HINT_ORDERED},
    {"USE_HASH", HINT_HASH},
    {"USE_MERGE", HINT_MERGE},
    {"USE_NL", HINT_LOOP},
    {"SWAP_JOIN_INPUTS", HINT_SWAP},
    {"NO_SWAP_JOIN_INPUTS", HINT_NO_SWAP},
    {"PX_JOIN_FILTER", HINT_FILTER},
    {"NO_PX_JOIN_FILTER", HINT_NO_FILTER},
    {"PARALLEL", HINT_PARALLEL},
    {"NO_PARALLEL", HINT_PARALLEL},
    {"PQ_DISTRIBUTE", HINT_DISTRIBUTE},
    {"INDEX", HINT_INDEX},
    {"GATHER_PLAN_STATISTICS", HINT_GATHER},
    {"BROADCAST", HINT_BROADCAST},
    {"BROADCASTJOIN", HINT_BROADCAST},
    {"MAPJOIN", HINT_BROADCAST},
    {"MERGE", HINT_MERGE},
    {"MERGEJOIN", HINT_MERGE},
    {"SHUFFLE_MERGE", HINT_MERGE},
    {"SHUFFLE_HASH", HINT_SHUFFLE_HASH},
    {"SHUFFLE_REPLICATE_NL", HINT_LOOP},
};

typedef struct {
    Optimizer *optimizer;
    int tables_named;
    /* Of the hint being read. */
    int block;
    PlanHint reported;
} Reading;

static bool is_word(const AstHintArgument *argument, const char *word) {
    return argument->name && !argument->block && strcasecmp(argument->name, word) == 0;
}

/* Keeps the first fault. `reason` came from the plan's arena, or is constant. */
static Status reject(Reading *reading, HintOutcome outcome, const char *reason, Error *err) {
    TRY(ARENA_CHECK(reading->optimizer->plan->arena, reason, err));
    if (reading->reported.outcome != HINT_USED) return OK;
    reading->reported.outcome = outcome;
    reading->reported.reason = reason;
    return OK;
}

/* The number in `text`, or 0. */
static int positive_number(const char *text) {
    char *end;
    long number = strtol(text, &end, 10);
    return *end || number < 0 ? 0 : (int)MIN(number, INT32_MAX);
}

/* -1 if it is not of the form SEL$n. */
static int block_number(const char *name) {
    int number = strncasecmp(name, "SEL$", 4) == 0 ? positive_number(name + 4) : 0;
    return number ? number : -1;
}

/* An alias that the hint's own block lacks may be that of one other block. */
static Status find_table(Reading *reading, const AstHintArgument *argument, int *out, Error *err) {
    Plan *plan = reading->optimizer->plan;
    int block = argument->block ? block_number(argument->block) : reading->block, elsewhere = 0;
    Suggestion suggestion = {.typed = argument->name};
    for (int table = 1; table <= plan->tables.count; table++) {
        const PlanTable *known = plan_table(plan, table);
        if (strcasecmp(known->alias, argument->name) != 0) {
            suggestion_offer(&suggestion, known->alias);
            continue;
        }
        *out = table;
        if (known->block == block) return OK;
        elsewhere++;
    }
    if (elsewhere == 1 && !argument->block) return OK;
    *out = 0;
    const char *reason =
        elsewhere
            ? arena_printf(plan->arena, "%s is in another query block: see the aliases in the plan",
                           argument->name)
        : suggestion.nearest
            ? arena_printf(plan->arena, "no table has the alias %s; did you mean %s?",
                           argument->name, suggestion.nearest)
            : arena_printf(plan->arena, "no table has the alias %s", argument->name);
    return reject(reading, HINT_UNRESOLVED, reason, err);
}

static Status new_set(Reading *reading, bool **out, Error *err) {
    return ALLOC(reading->optimizer->scratch, *out, reading->optimizer->plan->tables.count + 1,
                 err);
}

/* The table, and those in it. */
static Status set_of_table(Reading *reading, int table, TableSet *out, Error *err) {
    const Plan *plan = reading->optimizer->plan;
    bool *set;
    TRY(new_set(reading, &set, err));
    for (int i = 1; i <= plan->tables.count; i++)
        for (int outer = i; outer && !set[i]; outer = plan_table(plan, outer)->parent)
            set[i] = outer == table;
    *out = set;
    return OK;
}

/* Makes `members` the next of a list whose earlier members are `*all`, and notes the groups. */
static Status extend_order(Reading *reading, Hint *hint, TableSet members, TableSet *all,
                           Error *err) {
    Optimizer *optimizer = reading->optimizer;
    TRY(LIST_PUSH(optimizer->scratch, hint->groups, members, err));
    if (*all == NULL) {
        *all = members;
        return OK;
    }
    if (hint->first_pair[0] == NULL) {
        hint->first_pair[0] = *all;
        hint->first_pair[1] = members;
    }
    bool *both;
    TRY(new_set(reading, &both, err));
    for (int i = 1; i <= optimizer->plan->tables.count; i++) both[i] = (*all)[i] || members[i];
    *all = both;
    return LIST_PUSH(optimizer->scratch, hint->groups, both, err);
}

static Status read_tables(Reading *reading, Hint *hint, const AstHintArgument *arguments, int count,
                          TableSet *out, Error *err) {
    *out = NULL;
    for (int i = 0; i < count && reading->reported.outcome == HINT_USED; i++) {
        const AstHintArgument *argument = &arguments[i];
        TableSet members;
        int table = 0;
        if (++reading->tables_named > MAX_HINT_TABLES)
            return reject(reading, HINT_UNUSED, "the statement has too many hints", err);
        if (argument->members.count) {
            TRY(read_tables(reading, hint, argument->members.items, argument->members.count,
                            &members, err));
            if (members == NULL) return OK;
        } else if (argument->name) {
            TRY(find_table(reading, argument, &table, err));
            TRY(set_of_table(reading, table, &members, err));
        } else {
            return reject(reading, HINT_MALFORMED, "a query block can only come first", err);
        }
        TRY(extend_order(reading, hint, members, out, err));
    }
    return OK;
}

static Status read_written_order(Reading *reading, Hint *hint, Error *err) {
    const Plan *plan = reading->optimizer->plan;
    for (int table = 1; table <= plan->tables.count; table++) {
        TableSet members;
        if (plan_table(plan, table)->block != reading->block) continue;
        if (++reading->tables_named > MAX_HINT_TABLES)
            return reject(reading, HINT_UNUSED, "the statement has too many hints", err);
        TRY(set_of_table(reading, table, &members, err));
        TRY(extend_order(reading, hint, members, &hint->tables, err));
    }
    return hint->tables ? OK : reject(reading, HINT_UNUSED, "its query block has no tables", err);
}

static Status read_distribution(Reading *reading, Hint *hint, const AstHintArgument *arguments,
                                int count, Error *err) {
    static const struct {
        const char *others, *named;
        int distribution;
    } PAIRS[] = {{"HASH", "HASH", SEND_HASH},           {"BROADCAST", "NONE", SEND_OTHERS},
                 {"NONE", "BROADCAST", SEND_NAMED},     {"PARTITION", "NONE", SEND_AS_STORED},
                 {"NONE", "PARTITION", SEND_AS_STORED}, {"NONE", "NONE", SEND_AS_STORED}};
    for (size_t i = 0; count == 3 && i < COUNT_OF(PAIRS); i++) {
        if (!is_word(&arguments[1], PAIRS[i].others) || !is_word(&arguments[2], PAIRS[i].named))
            continue;
        hint->distribution = PAIRS[i].distribution;
        return read_tables(reading, hint, arguments, 1, &hint->tables, err);
    }
    return reject(reading, HINT_MALFORMED,
                  "it takes a table, then HASH HASH, BROADCAST NONE or NONE BROADCAST", err);
}

/* PARALLEL, PARALLEL(n), PARALLEL(AUTO), PARALLEL(t) and PARALLEL(t n). */
static Status read_degree(Reading *reading, Hint *hint, const AstHintArgument *arguments, int count,
                          Error *err) {
    const AstHintArgument *last = count ? &arguments[count - 1] : NULL;
    int degree = last && last->name ? positive_number(last->name) : 0;
    if (degree) hint->degree = degree;
    count -= last && (degree || is_word(last, "AUTO") || is_word(last, "DEFAULT"));
    if (count > 1)
        return reject(reading, HINT_MALFORMED, "it takes a table, a number of workers, or both",
                      err);
    return read_tables(reading, hint, arguments, count, &hint->tables, err);
}

static Status read_arguments(Reading *reading, Hint *hint, const AstHintArgument *arguments,
                             int count, Error *err) {
    switch (hint->kind) {
    case HINT_GATHER: return OK;
    case HINT_ORDERED: return read_written_order(reading, hint, err);
    case HINT_DISTRIBUTE: return read_distribution(reading, hint, arguments, count, err);
    case HINT_PARALLEL: return read_degree(reading, hint, arguments, count, err);
    default:
        if (count == 0 && hint->kind != HINT_NO_FILTER)
            return reject(reading, HINT_MALFORMED, "it needs a table", err);
        hint->index = count == 2 && arguments[1].name ? arguments[1].name : "";
        return read_tables(reading, hint, arguments, hint->kind == HINT_INDEX ? 1 : count,
                           &hint->tables, err);
    }
}

static Status keep(Reading *reading, Hint hint, Error *err) {
    Optimizer *optimizer = reading->optimizer;
    hint.reported = optimizer->plan->hints.count;
    if (reading->reported.outcome == HINT_USED)
        TRY(LIST_PUSH(optimizer->scratch, optimizer->hints, hint, err));
    return LIST_PUSH(optimizer->plan->arena, optimizer->plan->hints, reading->reported, err);
}

/* USE_HASH(a b) is two hints. */
static Status read_one_per_table(Reading *reading, const AstHint *ast, HintKind kind,
                                 const AstHintArgument *arguments, int count, Error *err) {
    Arena *arena = reading->optimizer->plan->arena;
    PlanHint whole = reading->reported;
    for (int i = 0; i < count; i++) {
        Hint hint = {.kind = kind};
        reading->reported = whole;
        reading->reported.text =
            arena_printf(arena, "%s(%s)", ast->name, arguments[i].name ? arguments[i].name : "...");
        TRY(ARENA_CHECK(arena, reading->reported.text, err));
        TRY(read_arguments(reading, &hint, &arguments[i], 1, err));
        TRY(keep(reading, hint, err));
    }
    return OK;
}

static Status read_hint(Reading *reading, const AstHint *ast, Error *err) {
    const AstHintArgument *arguments = ast->arguments.items;
    int count = ast->arguments.count;
    if (ast->name == NULL) {
        TRY(reject(reading, HINT_MALFORMED, "it cannot be read, and neither can what follows it",
                   err));
        return keep(reading, (Hint){0}, err);
    }
    if (!strcasecmp(ast->name, "BEGIN_OUTLINE_DATA") || !strcasecmp(ast->name, "END_OUTLINE_DATA"))
        return OK;
    if (count && arguments->block && !arguments->name) {
        reading->block = block_number(arguments++->block);
        count--;
    }
    Suggestion suggestion = {.typed = ast->name};
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++) {
        suggestion_offer(&suggestion, KNOWN[i].name);
        if (strcasecmp(ast->name, KNOWN[i].name) != 0) continue;
        Hint hint = {.kind = KNOWN[i].kind, .degree = strcmp(KNOWN[i].name, "NO_PARALLEL") == 0};
        if (count > 1 && hint.kind >= HINT_SWAP && hint.kind <= HINT_FILTER &&
            hint.kind != HINT_DISTRIBUTE)
            return read_one_per_table(reading, ast, hint.kind, arguments, count, err);
        TRY(read_arguments(reading, &hint, arguments, count, err));
        return keep(reading, hint, err);
    }
    Arena *arena = reading->optimizer->plan->arena;
    TRY(reject(reading, HINT_MALFORMED,
               suggestion.nearest ? arena_printf(arena, "there is no such hint; did you mean %s?",
                                                 suggestion.nearest)
                                  : "there is no such hint",
               err));
    return keep(reading, (Hint){0}, err);
}

static int compare_hints(const void *first, const void *second) {
    const Hint *a = first, *b = second;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : a->reported - b->reported;
}

Status read_hints(Optimizer *optimizer, Error *err) {
    Plan *plan = optimizer->plan;
    Reading reading = {.optimizer = optimizer};
    TRY(plan_name_leaves(plan, err));
    for (int i = 0; i < plan->hint_comments.count; i++) {
        HintComment comment = plan->hint_comments.items[i];
        AstHints hints;
        TRY(parse_hints(plan->arena, comment.text, &hints, err));
        for (int j = 0; j < hints.count; j++) {
            TRY(query_check_running(optimizer->query, err));
            reading.block = comment.block;
            reading.reported = (PlanHint){.text = hints.items[j].text, .block = comment.block};
            TRY(read_hint(&reading, &hints.items[j], err));
        }
    }
    if (optimizer->hints.count)
        qsort(optimizer->hints.items, (size_t)optimizer->hints.count, sizeof(Hint), compare_hints);
    return OK;
}
