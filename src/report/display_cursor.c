/* display_cursor.c: DBMS_XPLAN.DISPLAY_CURSOR(sql_id, cursor_child_no, format). */
#include "column/spelling.h"
#include "report/plan_text.h"
#include "report/views.h"

#include <stdlib.h>
#include <strings.h>

enum { SQL_ID, CHILD_NUMBER, FORMAT, PARAMETER_COUNT };

typedef struct {
    const char *sql_id;
    long child_number; /* negative for all */
    unsigned sections;
    Writer text;
} Display;

/* Gives each argument as text; leaves those that are not passed alone. */
static Status spell_arguments(Arena *arena, const SystemCall *call, Writer *text,
                              const char *out[PARAMETER_COUNT], Error *err) {
    static const char *const NAMES[PARAMETER_COUNT] = {"sql_id", "cursor_child_no", "format"};
    for (int i = 0; i < call->argument_count; i++) {
        const TableArgument *argument = &call->arguments[i];
        int at = argument->name ? 0 : i;
        while (argument->name && at < PARAMETER_COUNT && strcasecmp(argument->name, NAMES[at]) != 0)
            at++;
        if (at >= PARAMETER_COUNT)
            return FAIL(err, STATE_UNKNOWN_FUNCTION,
                        "display_cursor takes sql_id, cursor_child_no and format");
        if (!argument->value.is_null) TRY(spelling_append(text->out, &argument->value, err));
        const char *spelled = writer_take(text, arena);
        out[at] = *spelled ? spelled : NULL; /* as in Oracle, empty text is NULL */
    }
    return text->status;
}

static Status display_if_asked(void *context, const ChildCursor *cursor, Error *err) {
    (void)err;
    Display *display = context;
    const Report *report = cursor->last;
    if (strcmp(report->sql_id, display->sql_id) != 0 ||
        (display->child_number >= 0 && report->child_number != display->child_number))
        return OK;
    if (display->text.out->length) write_text(&display->text, "\n");
    write_plan_text(&display->text, report, display->sections);
    return display->text.status;
}

static Status write_display(const SessionHistory *session, Display *display, Error *err) {
    Writer *text = &display->text;
    if (display->sql_id)
        TRY(history_visit(session->history, (HistoryVisitor){.cursor = display_if_asked}, display,
                          err));
    else if (session->previous)
        write_plan_text(text, session->previous, display->sections);
    else
        write_text(text, "This session has not run a query yet.\n");
    if (text->out->length == 0) {
        write_text(text, "SQL_ID: ");
        write_on_one_line(text, display->sql_id);
        if (display->child_number >= 0)
            write_text(text, ", child number: %ld", display->child_number);
        write_text(text, " cannot be found\n");
    }
    return text->status;
}

static Status fill(void *context, Query *query, SystemRows *rows, Error *err) {
    const SystemCall *call = context;
    const char *arguments[PARAMETER_COUNT] = {[CHILD_NUMBER] = "0"};
    Display display = {.child_number = -1, .text.err = err};
    TRY(buffer_create(query->arena, &display.text.out, err));
    TRY(spell_arguments(query->arena, call, &display.text, arguments, err));
    TRY(plan_sections_parse(arguments[FORMAT] ? arguments[FORMAT] : "", &display.sections, err));
    display.sql_id = arguments[SQL_ID];
    if (arguments[CHILD_NUMBER]) {
        char *end;
        display.child_number = strtol(arguments[CHILD_NUMBER], &end, 10);
        if (*end || display.child_number < 0)
            return FAIL(err, STATE_BAD_ARGUMENT, "\"%s\" is not a child number",
                        arguments[CHILD_NUMBER]);
    }
    TRY(write_display(call->context, &display, err));
    const Buffer *text = display.text.out;
    for (const char *line = text->data, *end = line + text->length, *feed; line < end;
         line = feed + 1) {
        feed = memchr(line, '\n', (size_t)(end - line));
        Value value = value_text(line, (size_t)(feed - line));
        TRY(system_rows_add(rows, &value, err));
    }
    return OK;
}

static const SystemColumn COLUMNS[] = {{"plan_table_output", {.id = TYPE_TEXT}}};

const SystemView DISPLAY_CURSOR = {"display_cursor", COLUMNS, COUNT_OF(COLUMNS), fill};
