// Rows and failures, as they are shown everywhere.
import { h } from "./dom.js";

/** @typedef {import("./api.js").Rows} Rows */

/** @type {WeakMap<Rows, import("./dom.js").Tag>} so that a redraw can pass over a table */
const drawn = new WeakMap();

/** @param {string | null} value @param {boolean} numeric */
function cell(value, numeric) {
  const kind = numeric ? "number" : "";
  if (!value) return h("td.absent", { class: kind }, value === null ? "NULL" : "empty");
  return h("td", { class: kind, title: value.length > 40 ? value : undefined }, value);
}

/** @param {Rows} rows @param {string} label */
export function table(rows, label) {
  const { columns } = rows;
  const heading = columns.map(({ name, type, numeric }) =>
    h(
      "th",
      { scope: "col", class: numeric && "number" },
      h("span.name", {}, name),
      h("span.type", {}, type),
    ),
  );
  const body =
    drawn.get(rows) ??
    h(
      "tbody",
      {},
      rows.rows.map((values) =>
        h(
          "tr",
          {},
          values.map((value, at) => cell(value, columns[at].numeric)),
        ),
      ),
    );
  drawn.set(rows, body);
  return h(
    "div.scroller",
    { tabindex: 0, role: "group", "aria-label": label },
    h("table", {}, h("thead", {}, h("tr", {}, heading)), body),
    rows.rows.length === 0 && h("p.note", {}, "No rows."),
  );
}

/** Each row as an object, by the names of the columns. @param {Rows} rows */
export const records = ({ columns, rows }) =>
  rows.map((values) => Object.fromEntries(columns.map(({ name }, at) => [name, values[at] ?? ""])));

/** @param {import("./api.js").Failure} failure */
export function failureBox({ message, hint }) {
  return h("div.failure", { role: "alert" }, h("p", {}, message), hint && h("p.hint", {}, hint));
}
