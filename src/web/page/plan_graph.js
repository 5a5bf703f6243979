// A plan as a picture: rows flow up from the files, along edges as thick as their number.
import { h } from "./dom.js";
import { bytes, clipped, duration, short } from "./figures.js";

// The parts of EXPLAIN's JSON that are shown. docs/explain.md defines them.
/**
 * @typedef {object} LedgerSide
 * @property {string} name
 * @property {string} role
 * @property {number} rows
 * @property {number | null} matched
 * @property {number | null} unmatched
 * @property {boolean} keeps_unmatched
 */
/** @typedef {{key: string, build_rows: number, probe_rows: number}} HotKey */
/**
 * @typedef {object} Join
 * @property {string} condition
 * @property {string} build
 * @property {string} build_reason
 * @property {string | null} [relationship]
 * @property {number | null} [pairs]
 * @property {LedgerSide[]} [ledger]
 * @property {HotKey[]} [hottest_keys]
 * @property {{rows: number, time_ns: number}[]} [workers]
 */
/** @typedef {{mode: string, passes: number, used_bytes: number, temp_bytes: number}} WorkArea */
/**
 * @typedef {object} Line
 * @property {number} id
 * @property {number | null} parent
 * @property {string} operation
 * @property {string | null} name
 * @property {string} [columns]
 * @property {number} estimated_rows
 * @property {number} [rows]
 * @property {number} [own_time_ns]
 * @property {string} [method]
 * @property {number} [rows_read]
 * @property {{role: string, text: string}[]} predicates
 * @property {WorkArea} [work_area]
 * @property {Join} [join]
 */
/** @typedef {{join: number, at: number, method: string, tested: number, passed: number}} Filter */
/** @typedef {{plan: Line[], filters: Filter[], workers: number, elapsed_ns?: number}} Report */

/**
 * @typedef {object} Box `x` is its middle, `y` its top
 * @property {Line} line
 * @property {Box[]} inputs
 * @property {number} x
 * @property {number} y
 */

const BOX_WIDTH = 188;
const BOX_HEIGHT = 54;
const COLUMN_WIDTH = 250;
const LEVEL_HEIGHT = 112;
const LABEL_WIDTH = 138;
const MARGIN = 16;
const THICKEST = 22;

/** @param {Line} line */
export const rowsOf = (line) => line.rows ?? line.estimated_rows;

/** Worth a warning, unlike the keys that merely repeat. @param {Join} join */
export function hasHotKey({ hottest_keys: [key] = [], pairs }) {
  const made = key ? key.build_rows * key.probe_rows : 0;
  return made >= 1000 && made * 10 >= (pairs ?? Infinity);
}

/** @param {Line} line */
export function titleOf({ operation, name, parent }) {
  if (parent === null) return "Result";
  if (operation === "TABLE ACCESS FULL") return name?.replace(/^.*\//, "") ?? "Scan";
  return operation[0] + operation.slice(1).toLowerCase();
}

/**
 * Places a box for each operator, leaves side by side. Exchanges, filters and cheap projections get
 * none; their ids lead to the box beneath them.
 * @param {Report} report
 */
function layOut({ plan }) {
  const totalNs = plan.reduce((sum, line) => sum + (line.own_time_ns ?? 0), 0);
  /** @type {Line[][]} */
  const children = plan.map(() => []);
  for (const line of plan) if (line.parent !== null) children[line.parent].push(line);
  /** @type {Map<number, Box>} */
  const boxOf = new Map();
  let columns = 0;
  /** @param {Line} line @param {number} level @returns {Box} */
  function place(line, level) {
    const below = children[line.id];
    const trifling = line.operation === "PROJECTION" && (line.own_time_ns ?? 0) * 10 <= totalNs;
    if (line.parent !== null && below.length === 1 && (line.columns === undefined || trifling)) {
      const box = place(below[0], level);
      boxOf.set(line.id, box);
      return box;
    }
    const inputs = below.map((each) => place(each, level + 1));
    const x = inputs.length
      ? (inputs[0].x + inputs[inputs.length - 1].x) / 2
      : (columns++ + 0.5) * COLUMN_WIDTH;
    const box = { line, inputs, x, y: MARGIN + level * LEVEL_HEIGHT };
    boxOf.set(line.id, box);
    return box;
  }
  place(plan[0], 0);
  const boxes = [...new Set(boxOf.values())].sort((a, b) => a.line.id - b.line.id);
  const height = Math.max(...boxes.map(({ y }) => y)) + BOX_HEIGHT + MARGIN;
  return { boxes, boxOf, totalNs, width: columns * COLUMN_WIDTH, height };
}

/**
 * Widths go by the square root, so that a thousand rows can still be seen beside a million.
 * @param {Box} box
 * @param {number} mostRows
 */
function edgesInto({ line, inputs, x, y }, mostRows) {
  return inputs.map((input, at) => {
    const role = line.join && inputs.length === 2 ? ["build", "probe"][at] : "";
    const end = x + ((at + 0.5) / inputs.length - 0.5) * BOX_WIDTH * 0.7;
    const bottom = y + BOX_HEIGHT;
    const middle = (bottom + input.y) / 2;
    const width = 1.5 + THICKEST * Math.sqrt(rowsOf(input.line) / mostRows);
    const leftwards = input.x < x;
    const labelX = input.x + (leftwards ? -1 : 1) * (width / 2 + 7);
    return h(
      "g.edge",
      { class: role },
      h("path", {
        d: `M${input.x} ${input.y}C${input.x} ${middle} ${end} ${middle} ${end} ${bottom}`,
        "stroke-width": width,
      }),
      h(
        "text",
        { x: labelX, y: input.y - 9, "text-anchor": leftwards ? "end" : "start" },
        role && h("tspan.role", {}, `${role} `),
        short(rowsOf(input.line)),
      ),
    );
  });
}

/**
 * From the join's right side down to that of the scan.
 * @param {Filter} filter
 * @param {Box} join
 * @param {Box} scan
 * @param {number} lane
 * @param {number} turn where it runs down
 */
function filterLink({ method, tested, passed }, join, scan, lane, turn) {
  const [startX, startY] = [join.x + BOX_WIDTH / 2, join.y + BOX_HEIGHT / 2];
  const [endX, endY] = [scan.x + BOX_WIDTH / 2, scan.y + 16 + Math.min(11 * lane, 33)];
  return h(
    "g.filter",
    {},
    h("path", {
      d: `M${startX} ${startY}H${turn - 10}q10 0 10 10V${endY - 10}q0 10 -10 10H${endX + 2}`,
    }),
    h("path.head", { d: `M${endX + 1} ${endY}l8 -4v8z` }),
    h(
      "text",
      { x: startX + 8, y: startY - 7 },
      `${method} filter`,
      h("tspan", { x: startX + 8, dy: 22 }, `${short(passed)} of ${short(tested)} pass`),
    ),
  );
}

/** @param {Line} line */
function warningsOf({ work_area: area, join }) {
  return [
    area?.temp_bytes ? `spilled ${bytes(area.temp_bytes)}` : "",
    join && hasHotKey(join) ? "hot key" : "",
    join?.relationship === "N:M" ? "N:M" : "",
  ].filter(Boolean);
}

/**
 * @param {Box} box
 * @param {number} totalNs
 * @param {boolean} chosen
 * @param {(line: Line) => void} choose
 */
function boxView({ line, x, y }, totalNs, chosen, choose) {
  const title = titleOf(line);
  const warning = warningsOf(line).join(" · ");
  const isScan = line.operation === "TABLE ACCESS FULL";
  const facts = [
    isScan && "scan",
    line.own_time_ns !== undefined && duration(line.own_time_ns),
    !warning && line.join?.relationship,
  ];
  const share = totalNs ? (line.own_time_ns ?? 0) / totalNs : 0;
  return h(
    "g.box",
    {
      class: `${chosen ? "chosen" : ""} ${warning ? "warned" : ""}`,
      transform: `translate(${x - BOX_WIDTH / 2} ${y})`,
      tabindex: 0,
      role: "button",
      "aria-label": `${title}, ${short(rowsOf(line))} rows ${warning}`,
      onfocus: () => choose(line),
      onclick: () => choose(line),
    },
    h("rect.frame", { width: BOX_WIDTH, height: BOX_HEIGHT, rx: 8 }),
    h("text.title", { x: 12, y: 21 }, clipped(title, 24)),
    h(
      "text.facts",
      { x: 12, y: 38 },
      line.parent === null ? `${short(rowsOf(line))} rows` : facts.filter(Boolean).join(" · "),
      h("tspan.warning", { dx: 6 }, clipped(warning, 21)),
    ),
    line.parent !== null &&
      h("rect.track", { x: 12, y: 44, width: BOX_WIDTH - 24, height: 3, rx: 1.5 }),
    h("rect.time", { x: 12, y: 44, width: (BOX_WIDTH - 24) * share, height: 3, rx: 1.5 }),
  );
}

/** @param {Report} report @param {Line} chosen @param {(line: Line) => void} choose */
export function planGraph(report, chosen, choose) {
  const { boxes, boxOf, totalNs, width, height } = layOut(report);
  const mostRows = Math.max(...boxes.map(({ line }) => rowsOf(line)), 1);
  let right = width;
  const links = report.filters.map((filter) => {
    const [join, scan] = [boxOf.get(filter.join), boxOf.get(filter.at)];
    if (!join || !scan) return null;
    // The filter of a higher join goes round those of the joins beneath it.
    const lane = report.filters.filter(
      (other) => boxOf.get(other.at) === scan && other.join > filter.join,
    ).length;
    const turn = Math.max(join.x + LABEL_WIDTH, scan.x + 30) + BOX_WIDTH / 2 + 14 * lane;
    right = Math.max(right, turn + MARGIN);
    return filterLink(filter, join, scan, lane, turn);
  });
  return h(
    "svg.graph",
    {
      viewBox: `0 0 ${right} ${height}`,
      style: `max-width: ${right}px; min-width: ${right * 0.72}px`,
      role: "group",
      "aria-label": "The plan as a graph",
    },
    boxes.map((box) => edgesInto(box, mostRows)),
    links,
    boxes.map((box) => boxView(box, totalNs, box.line === chosen, choose)),
  );
}
