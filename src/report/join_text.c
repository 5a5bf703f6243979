/* join_text.c: the counts of each join and each join filter, in words. */
#include "report/ledger.h"
#include "report/plan_text.h"

#define INDENT "       "

const char *join_method_name(JoinMethod method) {
    return method == METHOD_MERGE     ? "merge"
           : method == METHOD_SHUFFLE ? "partitioned"
                                      : "one shared table";
}

static Spelled spell_if_known(Count count) {
    return count.unknown ? (Spelled){"not counted"} : spell_count(count.value);
}

static void write_sides(Writer *writer, const ReportLine *line, int id) {
    const JoinReport *join = line->join;
    const JoinProfile *counts = &join->counts;
    uint64_t built = counts->sides[join->build].arrived.rows,
             probed = counts->sides[!join->build].arrived.rows;
    write_text(writer, "%4d - build %s: %s row%s x %.0f B = %s (%s)\n", id,
               join->side_names[join->build], spell_count(built).text, plural(built),
               built ? (double)counts->build_bytes / (double)built : 0,
               spell_bytes(counts->build_bytes).text, join->build_reason);
    write_text(writer, INDENT "probe %s: %s row%s; result: %s row%s\n",
               join->side_names[!join->build], spell_count(probed).text, plural(probed),
               spell_count(line->rows).text, plural(line->rows));
    write_text(writer, INDENT "method: %s", join_method_name(counts->ran_as));
    if (line->method) write_text(writer, " (%s)", line->method);
    if (counts->began_as != counts->ran_as)
        write_text(writer, "; began as %s", join_method_name(counts->began_as));
    if (counts->ran_as == METHOD_MERGE)
        write_text(writer, "; sides sorted: %d", counts->sorted_sides);
    const uint64_t *ns = counts->phase_ns;
    write_text(writer, "\n" INDENT "time: build %s, index %s, partition %s, probe %s\n",
               spell_time(ns[PHASE_BUILD]).text, spell_time(ns[PHASE_INDEX]).text,
               spell_time(ns[PHASE_PARTITION]).text, spell_time(ns[PHASE_PROBE]).text);
}

static void write_keys(Writer *writer, const JoinReport *join) {
    const JoinProfile *counts = &join->counts;
    if (!counts->keys.unknown) {
        uint64_t keys = counts->keys.value, extra = counts->keyed_rows.value - keys;
        write_text(writer, INDENT "duplicates: %s build key%s, ", spell_count(keys).text,
                   plural(keys));
        if (extra)
            write_text(writer, "%s rows beyond the first of their key; most rows of one key: %s\n",
                       spell_count(extra).text, spell_if_known(counts->most_key_rows).text);
        else
            write_text(writer, "all unique\n");
    }
    if (!counts->keys.unknown || !counts->displaced_keys.unknown)
        write_text(
            writer,
            INDENT
            "collisions: keys outside their bucket: %s; unequal keys with equal hashes: %s\n",
            spell_if_known(counts->displaced_keys).text, spell_count(counts->false_matches).text);
    for (int i = 0; i < counts->hottest_count; i++) {
        const HotKey *key = &counts->hottest[i];
        uint64_t pairs = key->rows[SIDE_LEFT] * key->rows[SIDE_RIGHT];
        write_text(writer, INDENT "%-20s", i ? "" : "skew, hottest keys:");
        write_hot_key(writer, join, key);
        if (join->matches_by_key)
            write_text(writer, ", %s of all pairs",
                       spell_share(MIN(pairs, join->pairs), join->pairs).text);
        write_text(writer, "\n");
    }
    for (int i = 0; i < join->branch_count && join->branch_count > 1; i++)
        write_text(writer, "%s%d: %s%s", i ? " | " : INDENT "pairs by branch: ", i + 1,
                   spell_count(counts->branch_pairs[i]).text,
                   i + 1 == join->branch_count ? "\n" : "");
}

static void write_area(Writer *writer, const ReportLine *line) {
    const JoinProfile *counts = &line->join->counts;
    const PartitionSizes *sizes = &counts->first_partitions;
    write_text(writer, INDENT "work area: %s, %s used", area_mode_name(&line->area),
               spell_bytes(line->area.used_bytes).text);
    if (line->area.passes)
        write_text(writer, ", %d pass%s, %s written to disk", line->area.passes,
                   line->area.passes > 1 ? "es" : "", spell_bytes(line->area.temp_bytes).text);
    write_text(writer, "\n");
    if (counts->partitions)
        write_text(
            writer,
            INDENT
            "partitions: %u, %u in memory; build rows: least %s, median %s, most %s (%s)\n" INDENT
            "            %s over all levels, %s with sides swapped, %s for one hot key each\n",
            sizes->count, sizes->resident, spell_count(sizes->least_rows).text,
            spell_count(sizes->median_rows).text, spell_count(sizes->most_rows).text,
            spell_bytes(sizes->most_bytes).text, spell_count(counts->partitions).text,
            spell_count(counts->swapped_partitions).text, spell_count(counts->hot_keys).text);
    if (counts->blocks)
        write_text(writer, INDENT "build rows taken in %s block%s\n",
                   spell_count(counts->blocks).text, plural(counts->blocks));
}

static void write_workers(Writer *writer, const JoinReport *join, int worker_count) {
    for (int i = 0; i < worker_count && worker_count > 1; i++) {
        if (join->workers[i].time_ns == 0) continue;
        write_text(writer, INDENT "worker P%03d: build %s, probe %s, result %s rows; %s\n", i,
                   spell_count(join->counts.sides[join->build].arrived.by_worker[i]).text,
                   spell_count(join->counts.sides[!join->build].arrived.by_worker[i]).text,
                   spell_count(join->workers[i].rows).text,
                   spell_time(join->workers[i].time_ns).text);
    }
}

void write_join_counts(Writer *writer, const Report *report) {
    for (int id = 0; id < report->lines.count; id++) {
        const ReportLine *line = &report->lines.items[id];
        if (!line->join || !line->join->ran || line->join->looks_up) continue;
        write_sides(writer, line, id);
        write_keys(writer, line->join);
        write_area(writer, line);
        write_workers(writer, line->join, report->worker_count);
    }
}

void write_filter_counts(Writer *writer, const Report *report) {
    for (int i = 0; i < report->filters.count; i++) {
        const FilterReport *filter = &report->filters.items[i];
        const JoinFilterProfile *counts = &filter->counts;
        const FilterShape *shape = &filter->shape;
        uint64_t removed = counts->rows_tested - counts->rows_passed;
        write_text(writer, "%4d - :BF%04d from %d on %s: %s", filter->line, filter->number,
                   filter->join_line, filter->place, shape->method);
        if (shape->bits) write_text(writer, ", %s", spell_bytes(shape->bytes).text);
        if (shape->bits && !shape->bits_set.unknown)
            write_text(writer, ", %s full", spell_share(shape->bits_set.value, shape->bits).text);
        write_text(writer, "\n" INDENT "tested %s, removed %s, passed %s; false positives: %s\n",
                   spell_count(counts->rows_tested).text, spell_count(removed).text,
                   spell_count(counts->rows_passed).text,
                   spell_if_known(filter->false_positives).text);
        write_text(writer, INDENT "skipped %s of %s morsel%s",
                   spell_count(counts->morsels_skipped).text, spell_count(filter->morsels).text,
                   plural(filter->morsels));
        if (filter->rows_skipped.value)
            write_text(writer, " (%s rows)", spell_count(filter->rows_skipped.value).text);
        if (counts->rows_untested)
            write_text(writer, "; switched off for %s rows",
                       spell_count(counts->rows_untested).text);
        write_text(writer, "\n" INDENT "%s: removed %s of the rows tested\n",
                   filter->paid ? "PAID" : "DID NOT PAY",
                   spell_share(removed, counts->rows_tested).text);
    }
}
