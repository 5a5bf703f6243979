/* value.h: one value of any type, for constants, binds and bounds. Not for per-row work. */
#pragma once
#include "base/arena.h"
#include "column/type.h"
#include "kernel/text.h"

typedef struct {
    Type type;
    bool is_null;
    /* The member that type_storage names; `&value.as` is a one-value array of that storage.
     * Text is a view: whoever made the value says how long its bytes live. */
    union {
        uint8_t boolean;
        int32_t int32;
        int64_t int64;
        Int128 int128;
        double real;
        Text text;
        Interval interval;
    } as;
} Value;

static inline Value value_null(Type type) { return (Value){.type = type, .is_null = true}; }
static inline Value value_boolean(bool truth) {
    return (Value){.type = {.id = TYPE_BOOLEAN}, .as.boolean = truth};
}
static inline Value value_text(const char *data, size_t length) {
    return (Value){.type = {.id = TYPE_TEXT}, .as.text = text_view(data, length)};
}
/* A value of any type that is held as a boolean or an integer, from what is held. It must fit. */
Value value_from_integer(Type type, Int128 held);
Int128 value_to_integer(const Value *value);

/* Makes `value` own a copy of its text, if it has any, in `arena`. */
MUST_CHECK Status value_keep(Arena *arena, Value *value, Error *err);

/* SQL's order of two values of one storage: NaN is greatest and equals itself, -0 equals 0. */
int storage_compare(Storage storage, const void *a, const void *b);
/* The same for two values of one type, neither NULL. */
int value_compare(const Value *a, const Value *b);
