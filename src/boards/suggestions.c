/* Likely keys, from the names of columns and from how many values they share. */
#include "boards/keys.h"

enum { LEFT_ROWS = 5000, RIGHT_VALUES = 16000000, MAX_COLUMNS = 200, SUGGESTIONS = 4 };

/* In lower case, without ASCII signs: "Item ID" and "item_id" are alike. */
static const char *bare_name(Compiler *compiler, const char *name) {
    Parts bare = parts(compiler, "");
    for (const char *at = name; *at; at++) {
        char letter = *at >= 'A' && *at <= 'Z' ? (char)(*at - 'A' + 'a') : *at;
        if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter & 0x80)
            parts_add(&bare, "%c", letter);
    }
    return bare.count ? bare.text : name;
}

/* The values of the first rows as (place, value); `*names` becomes (place, name, bare). */
static const char *values_of(Compiler *compiler, Dataset *rows, int row_limit, const char **names) {
    const char *from = dataset_from(compiler, rows);
    const char *sample = compiler_define(
        compiler, "sample", format_text(compiler, "SELECT * FROM %s LIMIT %d", from, row_limit));
    Parts values = parts(compiler, "\nUNION ALL "), list = parts(compiler, ", ");
    for (int i = 0; i < MIN(rows->columns.count, MAX_COLUMNS); i++) {
        const char *name = rows->columns.items[i];
        parts_add(&values, "SELECT %d AS place, CAST(%s AS text) AS v FROM %s", i,
                  quote_name(compiler, name), sample);
        parts_add(&list, "(%d, %s, %s)", i, quote_text(compiler, name),
                  quote_text(compiler, bare_name(compiler, name)));
    }
    *names = format_text(compiler, "(VALUES %s)", list.text);
    return values.text;
}

/* A pair scores for a like name, for the share of left values found, and for being unique on the
 * right. A column of two or three values, such as a flag, is found everywhere and tells little.
 * Numbers meet by chance, so under unlike names they must be nearly unique on the right; many
 * shared codes with letters are no chance. */
const char *keys_suggest(Board *board) {
    Compiler *compiler = board->compiler;
    const char *left_names, *right_names;
    int right_rows = RIGHT_VALUES / MIN(MAX(board->incoming.columns.count, 1), MAX_COLUMNS);
    const char *left = values_of(compiler, &board->input, LEFT_ROWS, &left_names);
    const char *right = values_of(compiler, &board->incoming, right_rows, &right_names);
    left = compiler_define(
        compiler, "left_values",
        format_text(compiler,
                    "SELECT place, v, count(*) OVER (PARTITION BY place) AS total\n"
                    "FROM (SELECT DISTINCT place, v FROM (%s) AS cells WHERE v <> '') AS kinds",
                    left));
    const char *shared = compiler_define(
        compiler, "overlap",
        format_text(
            compiler,
            "SELECT l.place AS left_place, r.place AS right_place, count(*) AS found,\n"
            "count(*) FILTER (WHERE lower(l.v) <> upper(l.v)) AS lettered,\n"
            "count(*)::float8 / l.total AS found_share, count(*)::float8 / sum(r.n) AS uniqueness\n"
            "FROM %s AS l JOIN (SELECT place, v, count(*) AS n FROM (%s) AS cells\n"
            "WHERE v IN (SELECT v FROM %s) GROUP BY ALL) AS r ON l.v = r.v\n"
            "GROUP BY l.place, r.place, l.total",
            left, right, left));
    return format_text(
        compiler,
        "SELECT left_name AS \"left\", right_name AS \"right\",\n"
        "CAST(round(100 * found_share) AS integer) AS percent_found, uniqueness = 1 AS is_unique\n"
        "FROM (SELECT *, CASE WHEN left_bare = right_bare THEN 1.0\n"
        "WHEN ends_with(left_bare, right_bare) OR ends_with(right_bare, left_bare) THEN 0.6\n"
        "ELSE 0 END AS likeness\nFROM %s\n"
        "JOIN %s AS l (left_place, left_name, left_bare) USING (left_place)\n"
        "JOIN %s AS r (right_place, right_name, right_bare) USING (right_place)) AS pairs\n"
        "WHERE likeness = 1 OR lettered >= 100 OR (likeness > 0 AND found_share >= 0.1)\n"
        "OR (found_share >= 0.5 AND (uniqueness >= 0.9 OR lettered > 0))\n"
        "ORDER BY likeness + found_share + uniqueness + least(found, 20) / 40.0\n"
        "+ least(lettered, 100) / 100.0 DESC, left_place, right_place\nLIMIT %d",
        shared, left_names, right_names, SUGGESTIONS);
}
