// Labelled form controls. All are native elements, so they work by keyboard.
import { h } from "./dom.js";

/** @typedef {import("./dom.js").Children} Children */
/** @typedef {[value: string, label: string]} Choice */

const ICONS = {
  undo: "M6 3 2.5 6.5 6 10M3 6.5h6.5a3.5 3.5 0 0 1 0 7H7",
  redo: "M10 3l3.5 3.5L10 10M13 6.5H6.5a3.5 3.5 0 0 0 0 7H9",
  close: "M4 4l8 8M12 4l-8 8",
  up: "M4 10l4-4 4 4",
  down: "M4 6l4 4 4-4",
  refresh: "M13 8a5 5 0 1 1-1.5-3.5M12 1.5V5H8.5",
  open: "M2 12.5v-9h4l1.5 2H14v7z",
};

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {import("./dom.js").Attributes} [more]
 */
export const button = (label, onclick, more) =>
  h("button", { type: "button", onclick, ...more }, label);

/** @param {keyof ICONS} icon @param {string} label @param {() => unknown} onclick */
export function iconButton(icon, label, onclick, disabled = false) {
  return h(
    "button.icon",
    { type: "button", title: label, "aria-label": label, onclick, disabled },
    h("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: ICONS[icon] })),
  );
}

/**
 * A caption, and the controls that it heads.
 * @param {string} caption
 * @param {Children[]} controls
 */
export const row = (caption, ...controls) =>
  h("div.row", {}, h("span.caption", {}, caption), h("div.controls", {}, controls));

/** @param {string[]} names @returns {Choice[]} */
export const asChoices = (names) => names.map((name) => [name, name]);

/**
 * A value that is not among the choices is shown all the same.
 * @param {string} label @param {string | undefined} value @param {Choice[]} choices
 * @param {(value: string) => void} set
 */
export function select(label, value, choices, set) {
  const known = choices.some(([each]) => each === (value ?? ""));
  return h(
    "select",
    { "aria-label": label, value: value ?? "", onchange: (event) => set(event.target.value) },
    !known && h("option", { value: value ?? "", disabled: true }, value || "Choose…"),
    choices.map(([each, text]) => h("option", { value: each }, text)),
  );
}

/**
 * One of a few, side by side; the first if there is no value.
 * @param {string} group unique in the page @param {string} label @param {string | undefined} value
 * @param {Choice[]} choices @param {(value: string) => void} set
 */
export function segments(group, label, value, choices, set) {
  return h(
    "div.segments",
    { role: "radiogroup", "aria-label": label },
    choices.map(([each, text]) => {
      const checked = each === (value ?? choices[0][0]);
      const input = h("input", {
        type: "radio",
        name: group + label,
        checked,
        onchange: () => set(each),
      });
      return h("label", {}, input, h("span", {}, text));
    }),
  );
}

/** @param {string} label @param {boolean} checked @param {(checked: boolean) => void} set */
export const checkbox = (label, checked, set) =>
  h(
    "label.check",
    {},
    h("input", { type: "checkbox", checked, onchange: () => set(!checked) }),
    label,
  );

/**
 * Any of `names`.
 * @param {string} label @param {string[]} names @param {string[]} chosen
 * @param {(chosen: string[]) => void} set
 */
export function checklist(label, names, chosen, set) {
  const all = names.every((name) => chosen.includes(name));
  /** @param {string} name @param {boolean} on */
  const toggle = (name, on) =>
    set(names.filter((each) => (each === name ? on : chosen.includes(each))));
  return h(
    "div.checklist",
    { role: "group", "aria-label": label },
    names.map((name) => checkbox(name, chosen.includes(name), (on) => toggle(name, on))),
    names.length > 3 &&
      button(all ? "None" : "All", () => set(all ? [] : names), { class: "link" }),
  );
}

/**
 * It is taken on Enter, or on leaving it.
 * @param {string} label @param {string | undefined} value @param {(value: string) => void} set
 * @param {import("./dom.js").Attributes} [more]
 */
export function textInput(label, value, set, more) {
  return h("input", {
    type: "text",
    "aria-label": label,
    spellcheck: "false",
    value: value ?? "",
    onchange: (event) => set(event.target.value),
    ...more,
  });
}

/**
 * A line for each item, which can be removed, and a button that adds one.
 * @template Item
 * @param {string} noun @param {Item[]} items @param {Item} blank @param {(items: Item[]) => void} set
 * @param {(item: Item, change: (fields: Partial<Item>) => void, name: string) => Children} line
 * @param {Children} [beside] what follows the button
 */
export function itemList(noun, items, blank, set, line, beside) {
  const lines = items.map((item, at) => {
    const name = `${noun} ${at + 1}`;
    /** @param {Partial<Item>} fields */
    const change = (fields) =>
      set(items.map((each, i) => (i === at ? { ...each, ...fields } : each)));
    const remove = () => set(items.filter((_, i) => i !== at));
    return h(
      "div.line",
      {},
      line(item, change, name),
      iconButton("close", `Remove ${name}`, remove),
    );
  });
  const add = button(`Add ${noun}`, () => set([...items, blank]), { class: "link" });
  return h("div.lines", {}, h("div.lines", {}, lines), h("div.line", {}, add, beside));
}
