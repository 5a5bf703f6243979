#include "plan/bind/sequence_call.h"

#include "expr/function.h"
#include "plan/bind/expression.h"
#include "store/sequence.h"

/* Each call has a Function of its own, which carries its sequence. */
typedef struct {
    Function base;
    Transaction *transaction;
    const Object *sequence;
    LastDrawn *drawn;
} SequenceCall;

static Status give_drawn(Call *call, int64_t value) {
    const SequenceCall *self = (const SequenceCall *)call->function;
    *self->drawn = (LastDrawn){self->sequence->tree, true, value};
    self->transaction->latest_drawn = self->drawn;
    return give_int64(call, value);
}

static Status next_value(Call *call) {
    int64_t value;
    TRY(sequence_next(((const SequenceCall *)call->function)->sequence, &value, call->err));
    return give_drawn(call, value);
}

static Status set_value(Call *call) {
    SequenceState state = {arg_int64(call, 1), call->expr->arg_count < 3 || arg_boolean(call, 2)};
    TRY(sequence_set(((const SequenceCall *)call->function)->sequence, state, call->err));
    return state.used ? give_drawn(call, state.value) : give_int64(call, state.value);
}

static Status current_value(Call *call) {
    const SequenceCall *self = (const SequenceCall *)call->function;
    if (self->drawn->drawn) return give_int64(call, self->drawn->value);
    return FAIL(call->err, STATE_NOT_READY,
                "currval of sequence \"%s\" is not yet defined in this session",
                self->sequence->name);
}

static Status last_value(Call *call) {
    const LastDrawn *drawn = ((const SequenceCall *)call->function)->transaction->latest_drawn;
    if (drawn) return give_int64(call, drawn->value);
    return FAIL(call->err, STATE_NOT_READY, "lastval is not yet defined in this session");
}

static Status any_value(Call *call) { return give_int64(call, 1); }

typedef struct {
    const char *name;
    RowFunction *row;
    int least_args, most_args;
    bool changes;
} Kind;

static const Kind *find_kind(const char *name) {
    static const Kind kinds[] = {{"nextval", next_value, 1, 1, true},
                                 {"setval", set_value, 2, 3, true},
                                 {"currval", current_value, 1, 1, false},
                                 {"lastval", last_value, 0, 0, false}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0) return &kinds[i];
    return NULL;
}

bool is_sequence_function(const char *name) { return find_kind(name) != NULL; }

static Status find_sequence(Binder *binder, const Kind *kind, const Expr *name, SequenceCall *call,
                            Error *err) {
    Catalog *catalog = binder->request->catalog;
    Value text;
    TRY(constant_value(binder, name, "a sequence's name", type_of(TYPE_TEXT), &text, err));
    if (text.is_null) {
        call->base.row = any_value; /* which is never called with a NULL */
        return OK;
    }
    TRY(catalog_find_sequence(catalog, binder->arena, &text.as.text, &call->sequence, err));
    if (binder->request->dry_run) return OK;
    return catalog_use_sequence(catalog, binder->query, call->sequence, kind->changes, &call->drawn,
                                err);
}

Status bind_sequence_call(Binder *binder, const char *name, const Terms *args, const Expr **out,
                          Error *err) {
    static const TypeId types[] = {TYPE_TEXT, TYPE_BIGINT, TYPE_BOOLEAN};
    const Kind *kind = find_kind(name);
    if (args->count < kind->least_args || args->count > kind->most_args)
        return FAIL(err, STATE_UNKNOWN_FUNCTION, "function %s does not take %d arguments", name,
                    args->count);
    assert(args->count >= 0 && args->count <= (int)COUNT_OF(types));
    const Expr *exprs[COUNT_OF(types)] = {0};
    for (int i = 0; i < args->count; i++)
        TRY(term_cast(binder->arena, args->items[i], type_of(types[i]), CAST_ASSIGN, &exprs[i],
                      err));
    SequenceCall *call;
    TRY(ALLOC(binder->arena, call, 1, err));
    call->base = (Function){.name = kind->name,
                            .params = {PARAM_TEXT, PARAM_BIGINT, PARAM_BOOLEAN},
                            .result = TYPE_BIGINT,
                            .row = binder->request->dry_run ? any_value : kind->row,
                            .is_volatile = true,
                            .reads_query = true};
    call->transaction = catalog_transaction(binder->request->catalog);
    if (args->count) TRY(find_sequence(binder, kind, exprs[0], call, err));
    /* Numbers are then drawn in the order of the rows. */
    binder->query->worker_count = 1;
    binder->query->read_varying = true;
    Expr shape = {.kind = EXPR_CALL,
                  .type = type_of(TYPE_BIGINT),
                  .args = exprs,
                  .arg_count = args->count,
                  .function = &call->base};
    return expr_make(binder->arena, shape, out, err);
}
