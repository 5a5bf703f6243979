// A plan's graph above the figures of its chosen step.
import { h, redraw } from "./dom.js";
import { barLines, bytes, counted, duration, short, whole } from "./figures.js";
import { planGraph, rowsOf, titleOf } from "./plan_graph.js";

/** @typedef {import("./plan_graph.js").Report} Report */
/** @typedef {import("./plan_graph.js").Line} Line */

/** @type {WeakMap<Report, Line>} */
const chosenLines = new WeakMap();

/** The slowest join, or else the slowest step. @param {Report} report */
function mostNotable({ plan }) {
  const joins = plan.filter((line) => line.join);
  return (joins.length ? joins : plan).reduce((a, b) =>
    (b.own_time_ns ?? 0) > (a.own_time_ns ?? 0) ? b : a,
  );
}

/** @param {string} heading @param {import("./figures.js").BarLine[]} lines */
const barGroup = (heading, lines) =>
  lines.length > 0 && h("div", {}, h("h4", {}, heading), barLines(lines));

/** @param {import("./plan_graph.js").Join} join */
function joinFigures({ ledger = [], hottest_keys: keys = [], workers = [] }) {
  const sides = ledger.map(({ name, role, rows, matched, unmatched, keeps_unmatched: kept }) => ({
    label: `${name} (${role})`,
    segments:
      matched === null
        ? [{ value: rows, kind: "plain" }]
        : [
            { value: matched, kind: "matched" },
            { value: unmatched ?? 0, kind: kept ? "kept" : "dropped" },
          ],
    note: matched === null ? counted(rows, "row") : `${short(matched)} of ${short(rows)}`,
  }));
  const hottest = keys
    .slice(0, 5)
    .map(({ key, build_rows: build, probe_rows: probe }) => ({
      label: key,
      segments: [{ value: build * probe, kind: "multiplied" }],
      note: `${whole(build)} × ${whole(probe)}`,
    }));
  const times = workers.map(({ rows, time_ns: time }, at) => ({
    label: `Worker ${at + 1}`,
    segments: [{ value: time, kind: "plain" }],
    note: `${duration(time)}, ${short(rows)} rows`,
  }));
  return [
    barGroup("Rows matched", sides),
    barGroup("Hottest keys", hottest),
    barGroup("Time per worker", times),
  ];
}

/** @param {Line} line */
function stepFigures(line) {
  const { work_area: area, join } = line;
  const facts = [
    ["Rows", `${whole(rowsOf(line))} (estimated ${whole(line.estimated_rows)})`],
    ["Read", line.rows_read !== undefined && `${counted(line.rows_read, "row")} of ${line.name}`],
    ["Time", line.own_time_ns !== undefined && duration(line.own_time_ns)],
    ["Method", line.method],
    ["Memory", area && `${bytes(area.used_bytes)}, ${area.mode.toLowerCase()}`],
    ["Spilled", area?.temp_bytes ? bytes(area.temp_bytes) : ""],
    ["Build", join && `${join.build}: ${join.build_reason}`],
  ].filter(([, value]) => value);
  return h(
    "div.details",
    { role: "group", "aria-label": "The chosen step" },
    h(
      "div",
      {},
      h("h3", {}, titleOf(line)),
      h(
        "dl",
        {},
        facts.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
        line.predicates.map(({ role, text }) => [h("dt", {}, role), h("dd.code", {}, text)]),
      ),
    ),
    join && joinFigures(join),
  );
}

/** @param {Report} report */
export function planView(report) {
  if (report.plan.length === 0) return null;
  const chosen = chosenLines.get(report) ?? mostNotable(report);
  /** @param {Line} line */
  const choose = (line) => {
    chosenLines.set(report, line);
    redraw();
  };
  return h(
    "div.plan",
    {},
    h("div.canvas", {}, planGraph(report, chosen, choose)),
    stepFigures(chosen),
  );
}
