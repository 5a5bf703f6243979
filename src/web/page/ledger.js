// Where the rows of a board that matches keys come from and go.
import { ask } from "./answers.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { barLines, counted, whole } from "./figures.js";
import { openDialog } from "./overlay.js";
import { datasetName } from "./path.js";
import { download } from "./saving.js";
import { failureBox, records, table } from "./tables.js";

/** @typedef {import("./path.js").Path} Path */

/** @param {Path} path @param {boolean} urgent */
function readLedger(path, urgent) {
  const { rows } = ask(path, "ledger", { urgent });
  if (!rows) return null;
  const [counts] = records(rows);
  const { how = "left", board, action } = path.boards[path.boards.length - 1];
  /** @param {"left" | "right"} name @param {boolean} keepsUnmatched */
  const side = (name, keepsUnmatched) => {
    const matched = Number(counts[`${name}_matched`]);
    return { name, matched, unmatched: Number(counts[`${name}_rows`]) - matched, keepsUnmatched };
  };
  const joins = board === "join";
  const left = side("left", joins ? ["left", "full"].includes(how) : action === "remove");
  const right = side("right", joins && ["right", "full"].includes(how));
  const padded = [left, right].reduce(
    (sum, each) => sum + (each.keepsUnmatched ? each.unmatched : 0),
    0,
  );
  const relationship = `${Number(counts.left_repeats) > 1 ? "n" : "1"}:${Number(counts.right_repeats) > 1 ? "n" : "1"}`;
  return {
    joins,
    left,
    right,
    padded,
    pairs: Number(counts.pairs),
    exact: counts.exact === "true",
    relationship: relationship.replace("n:n", "n:m"),
  };
}

/** @param {Path} path @param {string} view @param {string} title */
function showUnmatched(path, view, title) {
  openDialog(
    title,
    () => {
      const { rows, failure } = ask(path, view, { limit: 500 });
      if (!rows) return failure ? failureBox(failure) : h("p.note", {}, "Looking…");
      return [
        table(rows, title),
        h(
          "footer",
          {},
          h(
            "span.note",
            {},
            rows.count > rows.rows.length
              ? `The first ${whole(rows.rows.length)} rows.`
              : counted(rows.count, "row"),
          ),
          button("Download them all as CSV", () => download(path, view, "csv", "unmatched")),
        ),
      ];
    },
    true,
  );
}

/** @param {Path} path @param {number | undefined} resultRows */
export function ledgerBars(path, resultRows) {
  const ledger = readLedger(path, false);
  if (!ledger) return h("p.note.ledger", {}, "Counting matches…");
  const { left, right, padded, joins } = ledger;
  const other = datasetName(path.boards[path.boards.length - 1].with);
  /** @param {typeof left} side @param {string} label */
  const line = ({ name, matched, unmatched, keepsUnmatched }, label) => ({
    label,
    segments: [
      { value: matched, kind: "matched" },
      { value: unmatched, kind: keepsUnmatched ? "kept" : "dropped" },
    ],
    note: [
      `${whole(matched)} matched`,
      unmatched > 0 &&
        button(
          `${whole(unmatched)} unmatched, ${keepsUnmatched ? "kept" : "left out"}`,
          () => showUnmatched(path, `unmatched_${name}`, `Unmatched: ${label}`),
          { class: `link ${keepsUnmatched ? "kept" : "dropped"}` },
        ),
    ],
  });
  const lines = [line(left, "Starting rows"), line(right, other)];
  if (joins && resultRows !== undefined) {
    const extra = resultRows - padded - left.matched;
    lines.push({
      label: "Result",
      segments: [
        { value: left.matched, kind: "matched" },
        { value: extra, kind: "multiplied" },
        { value: padded, kind: "kept" },
      ],
      note: [
        counted(resultRows, "row") + (ledger.exact ? `, ${ledger.relationship}` : ""),
        extra > 0 && h("span.multiplied", {}, `${whole(extra)} from repeated keys`),
      ],
    });
  }
  return h("div.ledger", { role: "group", "aria-label": "Ledger" }, barLines(lines));
}

/**
 * The warning that stands in for a many-to-many join.
 * @param {Path} path
 * @param {import("./api.js").Rows} worst
 * @param {() => void} proceed
 */
export function forecast(path, worst, proceed) {
  const ledger = readLedger(path, true);
  const size = ledger
    ? `It would give ${ledger.exact ? "" : "up to "}${counted(ledger.pairs + ledger.padded, "row")}, from ${whole(ledger.left.matched + ledger.left.unmatched)}.`
    : "Counting the rows that it would give…";
  const lines = records(worst).map(({ key, left_rows, right_rows, pairs }) => ({
    label: key,
    segments: [{ value: Number(pairs), kind: "multiplied" }],
    note: `${whole(Number(left_rows))} × ${whole(Number(right_rows))} = ${whole(Number(pairs))}`,
  }));
  return h(
    "div.forecast",
    { role: "alert" },
    h("p", {}, h("strong", {}, "This join is many-to-many. "), size),
    barLines(lines),
    h(
      "footer",
      {},
      h("span.note", {}, "These keys repeat on both sides. Is a key column missing?"),
      button("Run it anyway", proceed),
    ),
  );
}

/** @param {Path} path */
export function changeBars(path) {
  const { rows } = ask(path, "changes", { limit: 1000, urgent: false });
  if (!rows) return h("p.note.ledger", {}, "Counting changes…");
  /** @type {Record<string, string>} */
  const kinds = { added: "matched", removed: "dropped", changed: "kept" };
  const lines = records(rows)
    .filter(({ column, rows: count }) => !column || count !== "0")
    .map(({ change, column, rows: count }) => ({
      label: column || `Rows ${change}`,
      segments: [{ value: Number(count), kind: kinds[change] ?? "plain" }],
      note: count ? `${whole(Number(count))}${column ? " changed" : ""}` : change,
    }));
  return h("div.ledger", { role: "group", "aria-label": "Changes" }, barLines(lines));
}
