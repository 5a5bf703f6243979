#include "cli/completion.h"

#include <ctype.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/display.h"

enum { MAX_CHOICES = 1024, LISTED_CHOICES = 100 };

typedef struct {
    const char *typed; /* not zero-terminated */
    size_t typed_length;
    char quote;     /* the one left open before the word, or 0 */
    bool qualified; /* the word follows a dot, so it is no keyword */
    char *choices[MAX_CHOICES];
    size_t count;
} Completion;

static bool is_word_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80);
}

static void find_word(const LineInfo *line, Completion *out) {
    const char *start = line->buffer;
    for (const char *at = line->buffer; at < line->cursor; at++) {
        if (out->quote && *at != out->quote) continue;
        if (*at == '\'' || *at == '"') out->quote = out->quote ? 0 : *at;
        if (!is_word_byte(*at)) start = at + 1;
    }
    out->typed = start;
    out->typed_length = (size_t)(line->cursor - start);
    out->qualified = start > line->buffer && start[-1] == '.';
}

/* Returns the copy that it keeps, or NULL. A choice left out for want of room is not missed. */
static char *add_choice(Completion *completion, const char *text) {
    if (completion->count == MAX_CHOICES) return NULL;
    for (size_t i = 0; i < completion->count; i++)
        if (strcasecmp(completion->choices[i], text) == 0 && completion->quote != '\'') return NULL;
    char *copy = strdup(text);
    if (copy) completion->choices[completion->count++] = copy;
    return copy;
}

static void offer_name(void *context, tenon_name_kind kind, const char *name) {
    Completion *completion = context;
    bool keyword = kind == TENON_NAME_KEYWORD;
    if (keyword && (completion->quote || completion->qualified)) return;
    if (strncasecmp(name, completion->typed, completion->typed_length) != 0) return;
    for (const char *at = name; *at; at++)
        if (completion->quote ? iscntrl((unsigned char)*at) : !is_word_byte(*at)) return;
    char *copy = add_choice(completion, name);
    if (!copy || !keyword || !islower((unsigned char)completion->typed[0])) return;
    for (; *copy; copy++) *copy = (char)tolower((unsigned char)*copy);
}

static void offer_paths(Completion *completion) {
    char *pattern;
    if (asprintf(&pattern, "%.*s*", (int)completion->typed_length, completion->typed) < 0) return;
    glob_t found = {0};
    if (glob(pattern, GLOB_MARK, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (strncmp(found.gl_pathv[i], completion->typed, completion->typed_length) == 0)
                add_choice(completion, found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
}

/* The length of what all choices start with, in whole characters. */
static size_t common_length(const Completion *completion) {
    const char *first = completion->choices[0];
    size_t length = strlen(first);
    for (size_t i = 1; i < completion->count; i++) {
        size_t same = completion->typed_length;
        while (same < length && first[same] == completion->choices[i][same]) same++;
        length = same;
    }
    while (length && (first[length] & 0xC0) == 0x80) length--;
    return length;
}

static void list_choices(const Completion *completion) {
    int screen = display_columns(STDERR_FILENO), used = 0;
    fputc('\n', stderr);
    for (size_t i = 0; i < completion->count && i < LISTED_CHOICES; i++) {
        const char *choice = completion->choices[i];
        int width = display_width(choice, strlen(choice), screen) + 2;
        if (used && used + width > screen) {
            fputc('\n', stderr);
            used = 0;
        }
        display_print(stderr, choice, strlen(choice), screen);
        fputs("  ", stderr);
        used += width;
    }
    fputs(completion->count > LISTED_CHOICES ? "…\n" : "\n", stderr);
}

static unsigned char use_choices(EditLine *editor, Completion *completion) {
    if (!completion->count) return CC_REFRESH_BEEP;
    size_t length = common_length(completion);
    if (length <= completion->typed_length && completion->count > 1) {
        list_choices(completion);
        return CC_REDISPLAY;
    }
    char *choice = completion->choices[0];
    choice[length] = '\0';
    el_insertstr(editor, choice + completion->typed_length);
    if (completion->count == 1 && completion->quote && length && choice[length - 1] != '/')
        el_insertstr(editor, (char[]){completion->quote, '\0'});
    return CC_REFRESH;
}

unsigned char completion_apply(EditLine *editor, tenon_connection *connection) {
    Completion completion = {0};
    find_word(el_line(editor), &completion);
    /* Pasted SQL is often indented with tabs. */
    if (!completion.typed_length && !completion.quote && !completion.qualified)
        return el_insertstr(editor, "    ") == 0 ? CC_REFRESH : CC_ERROR;
    if (completion.quote == '\'')
        offer_paths(&completion);
    else
        tenon_list_names(connection, offer_name, &completion, NULL);
    unsigned char outcome = use_choices(editor, &completion);
    for (size_t i = 0; i < completion.count; i++) free(completion.choices[i]);
    return outcome;
}
