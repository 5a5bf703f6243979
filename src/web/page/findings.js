// What a diagnosis found, and its count of each join as written.
import { h } from "./dom.js";
import { barLines, counted, whole } from "./figures.js";

// The parts of a diagnosis's JSON that are shown.
/**
 * @typedef {object} Fix
 * @property {string} text
 * @property {string | null} sql
 * @property {string} unit
 * @property {number | string} before
 * @property {number | string} after
 */
/**
 * @typedef {object} Finding
 * @property {string} summary
 * @property {string} symptom
 * @property {boolean} doubtful
 * @property {string[]} evidence
 * @property {Fix} fix
 */
/** @typedef {{name: string, rows: number | null, matched: number | null}} CountedSide */
/**
 * @typedef {object} CountedJoin
 * @property {string} kind
 * @property {string} condition
 * @property {CountedSide} left
 * @property {CountedSide} right
 * @property {number | null} rows
 * @property {string | null} relationship
 * @property {string | null} not_counted
 */
/**
 * @typedef {object} Diagnosis
 * @property {string} sql
 * @property {number | null} rows
 * @property {number | null} query_us
 * @property {Finding[]} findings
 * @property {CountedJoin[]} joins
 * @property {string[]} notes
 * @property {import("./plan_graph.js").Report | null} plan
 */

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
