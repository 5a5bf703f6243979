// Numbers as people read them, the bars that compare them, and the panels that hold both.
import { h } from "./dom.js";

const WHOLE = new Intl.NumberFormat("en-US");
const SHORT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} value */
export const whole = (value) => WHOLE.format(value);
/** @param {number} value */
export const short = (value) => (value < 1e5 ? whole(value) : SHORT.format(value));
/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @param {string} text @param {number} length */
export const clipped = (text, length) =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

/** @param {number} count */
export function bytes(count) {
  const step = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), 4);
  return `${Number((count / 1000 ** step).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][step]}`;
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  const ms = nanoseconds / 1e6;
  return ms < 1000 ? `${ms.toFixed(ms < 10 ? 2 : 0)} ms` : `${(ms / 1000).toFixed(2)} s`;
}

/** @typedef {{value: number, kind: string}} Segment */

/** @param {Segment[]} segments @param {number} scale the value that fills the bar */
export function bar(segments, scale) {
  return h(
    "span.bar",
    { "aria-hidden": "true" },
    segments.map(
      ({ value, kind }) =>
        value > 0 && h("span", { class: kind, style: `width: ${(100 * value) / scale}%` }),
    ),
  );
}

/** @typedef {{label: string, segments: Segment[], note: import("./dom.js").Children}} BarLine */

/** Labelled bars on one scale. @param {BarLine[]} lines */
export function barLines(lines) {
  const totals = lines.map(({ segments }) => segments.reduce((sum, { value }) => sum + value, 0));
  const scale = Math.max(...totals, Number.MIN_VALUE);
  return h(
    "div.bars",
    {},
    lines.map(({ label, segments, note }) => [
      h("span.bar-label", { title: label }, label),
      bar(segments, scale),
      h("span.bar-note", {}, note),
    ]),
  );
}

/**
 * @param {string} title
 * @param {import("./dom.js").Children} aside
 * @param {import("./dom.js").Children} content
 */
export const panel = (title, aside, content) =>
  h(
    "section.card",
    { "aria-label": title },
    h("header", {}, h("h2", {}, title), h("span.size", {}, aside)),
    content,
  );
