// What a diagnosis found, and its count of each join as written.
import { h } from "./dom.js";
import { barLines, counted, whole } from "./figures.js";

// The parts of a diagnosis's JSON that are shown.
/** @typedef {{text: string, sql: string | null, unit: string, before: number | string, after: number | string}} Fix */
/** @typedef {{summary: string, symptom: string, doubtful: boolean, evidence: string[], fix: Fix}} Finding */
/** @typedef {{name: string, rows: number | null, matched: number | null}} CountedSide */
/** @typedef {{kind: string, condition: string, left: CountedSide, right: CountedSide, rows: number | null, relationship: string | null, not_counted: string | null}} CountedJoin */
/** @typedef {{sql: string, rows: number | null, query_us: number | null, findings: Finding[], joins: CountedJoin[], notes: string[], plan: import("./plan_graph.js").Report | null}} Diagnosis */

/** @param {Finding} finding */
function findingItem({ summary, symptom, doubtful, evidence, fix }) {
  const [before, after] = [fix.before, fix.after].map((figure) =>
    typeof figure === "number" ? whole(figure) : figure,
  );
  return h(
    "li",
    {},
    h("h3", {}, h("span.symptom", {}, doubtful ? `perhaps ${symptom}` : symptom), summary),
    h(
      "ul",
      {},
      evidence.map((line) => h("li", {}, line)),
    ),
    h(
      "p",
      {},
      h("strong", {}, "Fix: "),
      fix.text,
      h("span.note.effect", {}, `${fix.unit}: ${before} → ${after}`),
    ),
    fix.sql && h("pre", {}, fix.sql),
  );
}

/** @param {CountedJoin} join */
function joinItem({ kind, condition, left, right, rows, relationship, not_counted: omission }) {
  const lines = [left, right].flatMap(({ name, rows: all, matched }) =>
    all === null || matched === null
      ? []
      : {
          label: name,
          segments: [
            { value: matched, kind: "matched" },
            { value: all - matched, kind: "kept" },
          ],
          note: `${whole(matched)} of ${whole(all)} matched`,
        },
  );
  if (rows !== null) {
    const note = [counted(rows, "row"), relationship].filter(Boolean).join(", ");
    lines.push({
      label: "Result",
      segments: [{ value: rows, kind: relationship === "N:M" ? "multiplied" : "plain" }],
      note,
    });
  }
  return h(
    "li",
    {},
    h("p.code", {}, `${left.name} ${kind} ${right.name}`, condition && ` ON ${condition}`),
    barLines(lines),
    omission && h("p.note", {}, `Not counted: ${omission}`),
  );
}

/** @param {Diagnosis} diagnosis */
export function findingList({ findings, joins, notes }) {
  return [
    h(
      "div.findings",
      {},
      findings.length ? h("ol", {}, findings.map(findingItem)) : h("p", {}, "No findings."),
      notes.map((note) => h("p.note", {}, note)),
    ),
    joins.length > 0 &&
      h("div.findings", {}, h("h3", {}, "Joins as written"), h("ol", {}, joins.map(joinItem))),
  ];
}
