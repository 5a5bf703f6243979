/* A diagnosis as text, as JSON and as a page. */
#include <inttypes.h>
#include <stdlib.h>

#include "diagnose/inquiry.h"
#include "diagnose/page.h"
#include "report/plan_text.h"

static const char *const SYMPTOMS[] = {"too many rows", "too few rows", "slow"};

typedef struct {
    Inquiry *q; /* for its text alone */
    const Diagnosis *diagnosis;
    Buffer *out;
} Page;

static void put(Page *page, const char *text) {
    if (!page->q->failed)
        inquiry_check(page->q, buffer_append(page->out, text, strlen(text), page->q->err));
}

/* Values come from the user's files. No control character of theirs may reach a terminal. */
static void put_escaped(Page *page, const char *text, DiagnosisFormat format) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        unsigned code = *at;
        bool is_c1 = code == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0;
        if (is_c1) code = *++at;
        if (is_c1 || code < ' ' || code == 0x7F)
            put(page, say(page->q, "\\u%04x", code));
        else if (format == DIAGNOSIS_JSON && strchr("\"\\", (int)code))
            put(page, code == '"' ? "\\\"" : "\\\\");
        else
            put(page, (char[]){(char)code, '\0'});
    }
}

/* The plan of the query's run, as JSON; NULL if there was no run. */
static const char *say_plan(Page *page) {
    Inquiry *q = page->q;
    const RunFigures *run = &page->diagnosis->run;
    Report *plan;
    Writer writer = {.err = q->err};
    if (!page->diagnosis->has_run || q->failed ||
        !inquiry_check(q, buffer_create(q->arena, &writer.out, q->err)) ||
        !inquiry_check(q, report_create(q->arena, run->plan, run->profile,
                                        run->profile->worker_count, &plan, q->err)))
        return NULL;
    write_plan_json(&writer, plan);
    return inquiry_check(q, writer.status) ? writer.out->data : NULL;
}

/* ---- Phrases ---- */

static const char *say_heading(Inquiry *q, const CountedJoin *join) {
    const char *heading = say(q, "join %d: %s %s %s", join->number, join->sides[SIDE_LEFT].name,
                              join->kind, join->sides[SIDE_RIGHT].name);
    if (*join->condition && strstr(join->kind, "JOIN"))
        heading = say(q, "%s ON %s", heading, say_briefly(q, join->condition));
    return say_both(q, heading, ", in ", join->place);
}

static const char *say_side(Inquiry *q, const CountedSide *side) {
    if (side->rows.unknown) return "";
    const char *text = say(q, "%s: %s", side->name, say_count(q, side->rows.value, "row"));
    if (side->matched.unknown) return text;
    text = say(q, "%s = %s matched + %s unmatched", text, say_number(q, side->matched.value),
               say_number(q, side->rows.value - side->matched.value));
    return side->lost_keys.unknown
               ? text
               : say(q, "%s (%s)", text, say_count(q, side->lost_keys.value, "key"));
}

static Strings ledger_lines(Inquiry *q, const CountedJoin *join) {
    Strings lines = {0};
    for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
        if (!join->sides[side].rows.unknown) ADD(q, lines, say_side(q, &join->sides[side]));
    for (int i = 0; i < join->branches.count; i++)
        ADD(q, lines,
            say(q, "branch %s: %s", say_briefly(q, join->branches.items[i].condition),
                say_count(q, join->branches.items[i].pairs, "pair")));
    if (join->branches.count)
        ADD(q, lines, say(q, "in several branches: %s", say_count(q, join->shared_pairs, "pair")));
    if (!join->rows.unknown)
        ADD(q, lines,
            say_both(q, say(q, "out: %s", say_count(q, join->rows.value, "row")), ", ",
                     join->relationship ? join->relationship : ""));
    if (join->omission) ADD(q, lines, say(q, "not counted: %s", join->omission));
    return lines;
}

static const char *say_figure(Inquiry *q, const char *figure) {
    char *end;
    uint64_t whole = strtoull(figure, &end, 10);
    return *figure == '-' || end == figure || end - figure > 19
               ? figure
               : say(q, "%s%s", say_number(q, whole), end);
}

static const char *say_effect(Inquiry *q, const Finding *finding) {
    return say(q, "%s: %s -> %s", finding->unit, say_figure(q, finding->before),
               say_figure(q, finding->after));
}

static const char *say_label(Inquiry *q, const Finding *finding) {
    return say(q, "%s%s%s", finding->is_doubtful ? "perhaps " : "", SYMPTOMS[finding->symptom],
               finding->join ? say(q, ", join %d", finding->join) : "");
}

static const char *say_totals(Inquiry *q, const Diagnosis *diagnosis) {
    const char *own = say(q, "The diagnosis took %.1f ms.", (double)diagnosis->elapsed_ns / 1e6);
    if (!diagnosis->has_run) return own;
    return say(q, "The query gives %s in %.1f ms. %s", say_count(q, diagnosis->run.rows, "row"),
               (double)diagnosis->query_ns / 1e6, own);
}

/* ---- Text ---- */

static void put_line(Page *page, const char *indent, const char *text) {
    put(page, indent);
    put_escaped(page, text, DIAGNOSIS_TEXT);
    put(page, "\n");
}

static void write_as_text(Page *page) {
    Inquiry *q = page->q;
    const Diagnosis *diagnosis = page->diagnosis;
    if (!diagnosis->findings.count) put(page, "No findings.\n\n");
    for (int i = 0; i < diagnosis->findings.count; i++) {
        const Finding *finding = &diagnosis->findings.items[i];
        put_line(page, "",
                 say(q, "%d. %s: %s [%s]", i + 1, say_label(q, finding), finding->summary,
                     finding->kind));
        for (int e = 0; e < finding->evidence.count; e++)
            put_line(page, "   ", finding->evidence.items[e]);
        put_line(page, "   fix: ",
                 say_both(q, finding->fix, "  ", finding->fix_sql ? finding->fix_sql : ""));
        put_line(page, "   ", say_effect(q, finding));
        put(page, "\n");
    }
    for (int i = 0; i < diagnosis->joins.count; i++) {
        Strings lines = ledger_lines(q, diagnosis->joins.items[i]);
        put_line(page, "", say_heading(q, diagnosis->joins.items[i]));
        for (int l = 0; l < lines.count; l++) put_line(page, "   ", lines.items[l]);
    }
    if (diagnosis->joins.count) put(page, "\n");
    for (int i = 0; i < diagnosis->notes.count; i++) put_line(page, "", diagnosis->notes.items[i]);
    put_line(page, "", say_totals(q, diagnosis));
}

/* ---- JSON. `lead` is all that comes before the value, such as `,"rows":`. ---- */

static void json_string(Page *page, const char *lead, const char *text) {
    put(page, lead);
    put(page, text ? "\"" : "null");
    if (!text) return;
    put_escaped(page, text, DIAGNOSIS_JSON);
    put(page, "\"");
}

static void json_count(Page *page, const char *lead, Count count) {
    put(page,
        say(page->q, "%s%s", lead, count.unknown ? "null" : say(page->q, "%" PRIu64, count.value)));
}

static void json_strings(Page *page, const char *lead, const Strings *strings) {
    put(page, say(page->q, "%s[", lead));
    for (int i = 0; i < strings->count; i++) json_string(page, i ? "," : "", strings->items[i]);
    put(page, "]");
}

/* A sum may be NaN or an interval, which JSON has no number for. */
static void json_figure(Page *page, const char *lead, const char *figure) {
    if (figure[strspn(figure, "0123456789.e+-")])
        json_string(page, lead, figure);
    else
        put(page, say(page->q, "%s%s", lead, figure));
}

static void json_join(Page *page, const CountedJoin *join) {
    json_count(page, "{\"join\":", counted((uint64_t)join->number));
    json_string(page, ",\"kind\":", join->kind);
    json_string(page, ",\"place\":", join->place);
    json_string(page, ",\"condition\":", join->condition);
    for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++) {
        json_string(page, side == SIDE_LEFT ? ",\"left\":{\"name\":" : "},\"right\":{\"name\":",
                    join->sides[side].name);
        json_count(page, ",\"rows\":", join->sides[side].rows);
        json_count(page, ",\"matched\":", join->sides[side].matched);
        json_count(page, ",\"unmatched_keys\":", join->sides[side].lost_keys);
    }
    json_count(page, "},\"pairs\":", join->pairs);
    json_count(page, ",\"rows\":", join->rows);
    json_string(page, ",\"relationship\":", join->relationship);
    put(page, ",\"worst_keys\":[");
    for (int i = 0; i < join->worst_keys.count; i++) {
        json_string(page, i ? ",{\"key\":" : "{\"key\":", join->worst_keys.items[i].key);
        json_count(page, ",\"left\":", counted(join->worst_keys.items[i].rows[SIDE_LEFT]));
        json_count(page, ",\"right\":", counted(join->worst_keys.items[i].rows[SIDE_RIGHT]));
        put(page, "}");
    }
    put(page, "],\"branches\":[");
    for (int i = 0; i < join->branches.count; i++) {
        json_string(page,
                    i ? ",{\"condition\":" : "{\"condition\":", join->branches.items[i].condition);
        json_count(page, ",\"pairs\":", counted(join->branches.items[i].pairs));
        put(page, "}");
    }
    json_count(page, "],\"pairs_in_several_branches\":",
               (Count){join->shared_pairs, !join->branches.count});
    json_string(page, ",\"not_counted\":", join->omission);
    put(page, "}");
}

static void json_finding(Page *page, const Finding *finding, int rank) {
    json_count(page, "{\"rank\":", counted((uint64_t)rank));
    json_string(page, ",\"kind\":", finding->kind);
    json_string(page, ",\"symptom\":", SYMPTOMS[finding->symptom]);
    put(page, finding->is_doubtful ? ",\"doubtful\":true" : ",\"doubtful\":false");
    json_count(page, ",\"join\":", (Count){(uint64_t)finding->join, !finding->join});
    json_string(page, ",\"summary\":", finding->summary);
    json_strings(page, ",\"evidence\":", &finding->evidence);
    json_string(page, ",\"fix\":{\"text\":", finding->fix);
    json_string(page, ",\"sql\":", finding->fix_sql);
    json_strings(page, ",\"columns\":", &finding->columns);
    json_string(page, ",\"unit\":", finding->unit);
    json_figure(page, ",\"before\":", finding->before);
    json_figure(page, ",\"after\":", finding->after);
    put(page, "}}");
}

static void write_as_json(Page *page) {
    const Diagnosis *diagnosis = page->diagnosis;
    json_string(page, "{\"sql\":", diagnosis->sql);
    json_count(page, ",\"rows\":", (Count){diagnosis->run.rows, !diagnosis->has_run});
    put(page, ",\"findings\":[");
    for (int i = 0; i < diagnosis->findings.count; i++) {
        put(page, i ? "," : "");
        json_finding(page, &diagnosis->findings.items[i], i + 1);
    }
    put(page, "],\"joins\":[");
    for (int i = 0; i < diagnosis->joins.count; i++) {
        put(page, i ? "," : "");
        json_join(page, diagnosis->joins.items[i]);
    }
    json_strings(page, "],\"notes\":", &diagnosis->notes);
    json_count(page, ",\"queries\":", counted((uint64_t)diagnosis->query_count));
    json_count(page, ",\"query_us\":", (Count){diagnosis->query_ns / 1000, !diagnosis->has_run});
    json_count(page, ",\"diagnosis_us\":", counted(diagnosis->elapsed_ns / 1000));
    const char *plan = say_plan(page);
    put(page, say(page->q, ",\"plan\":%s}\n", plan ? plan : "null"));
}

/* ---- The page: the JSON, and a script that draws it as `tenon ui` does ---- */

static const char PAGE_HEAD[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>tenon diagnosis</title>\n<style>\n";

/* In JSON a `<` can only stand within a string, where its escape keeps a value from ending the
 * element. */
static void write_as_page(Page *page) {
    Page json = *page;
    if (!inquiry_check(page->q, buffer_create(page->q->arena, &json.out, page->q->err))) return;
    write_as_json(&json);
    put(page, PAGE_HEAD);
    put(page, DIAGNOSIS_PAGE_STYLE);
    put(page, "</style>\n<script type=\"application/json\" id=\"diagnosis\">\n");
    for (size_t i = 0; i < json.out->length; i++)
        put(page, json.out->data[i] == '<' ? "\\u003c" : (char[]){json.out->data[i], '\0'});
    put(page, "</script>\n<script type=\"module\">\n");
    put(page, DIAGNOSIS_PAGE_SCRIPT);
    put(page,
        "</script>\n</head><body><noscript>This page needs JavaScript.</noscript></body></html>\n");
}

Status diagnosis_write(Arena *scratch, const Diagnosis *diagnosis, DiagnosisFormat format,
                       Buffer *out, Error *err) {
    static void (*const writers[])(Page *) = {write_as_text, write_as_json, write_as_page};
    Inquiry q = {.arena = scratch, .err = err};
    writers[format](&(Page){&q, diagnosis, out});
    return q.failed ? FAILED : OK;
}
