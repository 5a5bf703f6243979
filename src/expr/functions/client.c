/* Functions that PostgreSQL's clients expect, and that need no catalog. */
#include <time.h>

#include "expr/array_text.h"
#include "expr/function.h"

static Status split_array(Call *call, ArrayItems *out) {
    return array_text_split(call->scratch, arg_text(call, 0), out, call->err);
}

static Status array_holds(Call *call) {
    ArrayItems items;
    TRY(split_array(call, &items));
    const Text *wanted = arg_text(call, 1);
    bool has_null = false;
    for (int i = 0; i < items.count; i++) {
        const char *item = items.items[i];
        has_null |= !item;
        if (item && strlen(item) == wanted->length &&
            !memcmp(item, text_data(wanted), wanted->length))
            return give_boolean(call, true);
    }
    return has_null ? give_null(call) : give_boolean(call, false);
}

static Status array_length(Call *call) {
    ArrayItems items;
    TRY(split_array(call, &items));
    return items.count && arg_int64(call, 1) == 1 ? give_int32(call, items.count) : give_null(call);
}

static Status array_to_string(Call *call) {
    ArrayItems items;
    TRY(split_array(call, &items));
    TRY(call_start_text(call));
    const Text *separator = arg_text(call, 1);
    for (int i = 0, written = 0; i < items.count; i++) {
        if (!items.items[i]) continue;
        if (written++) TRY(call_append(call, text_data(separator), separator->length));
        TRY(call_append(call, items.items[i], strlen(items.items[i])));
    }
    return give_built_text(call);
}

static Status sleep_for(Call *call) {
    const double step_s = 0.005;
    uint64_t start_ns = clock_ns();
    for (double left_s;
         (left_s = arg_double(call, 0) - (double)(clock_ns() - start_ns) / 1e9) > 0;) {
        TRY(query_check_running(call->query, call->err));
        nanosleep(&(struct timespec){.tv_nsec = (long)(MIN(left_s, step_s) * 1e9)}, NULL);
    }
    return give_text(call, "", 0);
}

const Function CLIENT_FUNCTIONS[] = {
    {"array_holds", {PARAM_TEXT, PARAM_SPELLED}, TYPE_BOOLEAN, array_holds, .gives_nulls = true},
    {"array_length", {PARAM_TEXT, PARAM_BIGINT}, TYPE_INTEGER, array_length, .gives_nulls = true},
    {"array_to_string", {PARAM_TEXT, PARAM_TEXT}, TYPE_TEXT, array_to_string, .risk = RISK_ANY},
    {"pg_sleep", {PARAM_DOUBLE}, TYPE_TEXT, sleep_for, .is_volatile = true, .reads_query = true},
    {0},
};
