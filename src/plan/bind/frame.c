#include "plan/bind/frame.h"

#include "plan/bind/expression.h"

static Status check_offset(Value offset, const FrameEdge *edge, const WindowFunction *function,
                           Error *err) {
    const char *which = edge == &function->start ? "starting" : "ending";
    if (offset.is_null)
        return FAIL(err, STATE_BAD_ARGUMENT, "frame %s offset must not be null", which);
    Value zero = {.type = offset.type};
    if (value_compare(&offset, &zero) >= 0) return OK;
    return FAIL(err, STATE_BAD_ARGUMENT, "frame %s offset must not be negative", which);
}

static Status bind_row_offset(const Context *context, const AstExpr *ast, FrameEdge *edge,
                              const WindowFunction *function, Error *err) {
    Value offset;
    TRY(bind_constant(block_environment(context->block, context->scope), ast, "a frame's offset",
                      type_of(TYPE_BIGINT), &offset, err));
    TRY(error_locate(check_offset(offset, edge, function, err), ast->position, err));
    edge->offset = (uint64_t)offset.as.int64;
    return OK;
}

/* The value of the order key at an edge of a RANGE frame. */
static Status bind_range_limit(const Context *context, const AstExpr *ast, const Expr *key,
                               bool descending, const FrameEdge *edge,
                               const WindowFunction *function, const Expr **out, Error *err) {
    Binder *binder = context->binder;
    Type type = type_is_number(key->type) ? key->type : type_of(TYPE_INTERVAL);
    const Expr *args[2] = {key};
    Value offset;
    TRY(bind_expr(context, ast, &args[1], err));
    if (!expr_is_untyped(args[1])) type = args[1]->type;
    TRY(constant_value(binder, args[1], "a frame's offset", type, &offset, err));
    TRY(check_offset(offset, edge, function, err));
    TRY(expr_constant(binder->arena, offset, &args[1], err));
    bool subtracts = (edge->kind == EDGE_PRECEDING) != descending;
    return expr_call(binder->arena, subtracts ? "-" : "+", args, 2, out, err);
}

/* A type in which no edge overflows or wraps round. */
static Status widen_key(Arena *arena, const Expr **key, Error *err) {
    enum { BIGINT_DIGITS = 19 };
    Type type = (*key)->type;
    if (type.id == TYPE_BIGINT)
        type = type_numeric(BIGINT_DIGITS, 0);
    else if (type_is_integer(type))
        type = type_of(TYPE_BIGINT);
    else if (type.id == TYPE_TIME && type.unit == UNIT_MICROS)
        type = type_of(TYPE_INTERVAL);
    return expr_cast(arena, *key, type, CAST_EXPLICIT, key, err);
}

static Status bind_range_offsets(const Context *context, const AstWindow *window, Terms *order,
                                 WindowFunction *function, Error *err) {
    Arena *arena = context->binder->arena;
    if (order->count != 1)
        return FAIL(err, STATE_WINDOWING,
                    "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column");
    const Expr *key;
    TRY(term_number(arena, order->items[0], &key, err));
    if (!type_is_number(key->type) && (key->type.id < TYPE_DATE || key->type.id > TYPE_INTERVAL))
        return FAIL(err, STATE_WINDOWING,
                    "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s",
                    type_name(key->type).text);
    TRY(widen_key(arena, &key, err));

    const AstExpr *offsets[2] = {window->start.offset, window->end.offset};
    FrameEdge *edges[2] = {&function->start, &function->end};
    Term values[3] = {term_of(key), term_of(key), term_of(key)}; /* the edges, then the key */
    for (int i = 0; i < 2; i++)
        if (offsets[i])
            TRY(error_locate(bind_range_limit(context, offsets[i], key,
                                              window->order.items[0].descending, edges[i], function,
                                              &values[i].expr, err),
                             offsets[i]->position, err));
    TRY(terms_unify(arena, values, 3, "RANGE", err));
    for (int i = 0; i < 2; i++)
        if (offsets[i])
            TRY(stage_column(context->block, context->stage, NULL, values[i].expr, &edges[i]->limit,
                             err));
    order->items[0] = values[2];
    return OK;
}

static FrameEdge edge_of(AstEdge ast) {
    FrameEdge edge = {.kind = EDGE_UNBOUNDED, .limit = NO_COLUMN};
    if (ast.kind == AST_EDGE_PRECEDING) edge.kind = EDGE_PRECEDING;
    if (ast.kind == AST_EDGE_CURRENT_ROW) edge.kind = EDGE_CURRENT;
    if (ast.kind == AST_EDGE_FOLLOWING) edge.kind = EDGE_FOLLOWING;
    return edge;
}

Status bind_frame(const Context *context, const AstWindow *window, Terms *order,
                  WindowFunction *function, Error *err) {
    function->unit = window->unit == AST_FRAME_ROWS     ? FRAME_ROWS
                     : window->unit == AST_FRAME_GROUPS ? FRAME_GROUPS
                                                        : FRAME_RANGE;
    function->start = edge_of(window->start);
    function->end = edge_of(window->end);
    if (function->unit == FRAME_GROUPS && !order->count)
        return FAIL(err, STATE_WINDOWING, "GROUPS mode requires an ORDER BY clause");
    if (!window->start.offset && !window->end.offset) return OK;
    if (function->unit == FRAME_RANGE)
        return bind_range_offsets(context, window, order, function, err);
    if (window->start.offset)
        TRY(bind_row_offset(context, window->start.offset, &function->start, function, err));
    if (window->end.offset)
        TRY(bind_row_offset(context, window->end.offset, &function->end, function, err));
    return OK;
}
