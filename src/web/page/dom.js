// Describes elements as plain values, and makes the document match them.
// A string child only ever becomes a text node, so data cannot become markup.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */
/** @typedef {{tag: string, attributes: Attributes, children: View[]}} Tag */
/** @typedef {Tag | string} View */
/** @typedef {ArrayLike<unknown>} ChildList JSDoc cannot say that it holds Children */
/** @typedef {View | number | null | undefined | false | ChildList} Children */

const SVG = "http://www.w3.org/2000/svg";

/** @param {Children} child @returns {View[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (typeof child === "number") return [String(child)];
  return [/** @type {View} */ (child) || ""]; // an absent child keeps its place, so its siblings keep their elements
}

/**
 * @param {string} selector a tag and its classes, as in "div.card.open"
 * @param {Attributes} attributes
 * @param {Children[]} children
 * @returns {Tag}
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const className = [...classes, attributes.class].filter(Boolean).join(" ") || undefined;
  return { tag, attributes: { ...attributes, class: className }, children: flatten(children) };
}

/** @param {any} element @param {Attributes} before @param {Attributes} after */
function setAttributes(element, before, after) {
  for (const name of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const value = after[name];
    // What is being typed must survive a redraw, but a choice must always show the state.
    const isChoice = name === "checked" || (name === "value" && element.tagName === "SELECT");
    if (value === before[name] && !isChoice) continue;
    if (name.startsWith("on")) element[name] = value;
    else if (name === "checked") element.checked = Boolean(value);
    else if (name === "value") element.value = value ?? "";
    else if (name === "style") element.style.cssText = value ?? "";
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
}

/** @param {Element} parent @param {View} view @returns {Node} */
function create(parent, view) {
  if (typeof view === "string") return document.createTextNode(view);
  const inSvg = view.tag === "svg" || parent.namespaceURI === SVG;
  const element = inSvg
    ? document.createElementNS(SVG, view.tag)
    : document.createElement(view.tag);
  patchChildren(element, [], view.children);
  setAttributes(element, {}, view.attributes);
  return element;
}

/** @param {Element} parent @param {View[]} before @param {View[]} after */
function patchChildren(parent, before, after) {
  const nodes = [...parent.childNodes];
  after.forEach((view, at) => {
    const old = before[at];
    const node = nodes[at];
    if (view === old) return;
    if (old === undefined) {
      parent.append(create(parent, view));
    } else if (typeof view === "string" || typeof old === "string" || view.tag !== old.tag) {
      node.replaceWith(create(parent, view));
    } else {
      patchChildren(/** @type {Element} */ (node), old.children, view.children);
      setAttributes(node, old.attributes, view.attributes);
    }
  });
  for (const node of nodes.slice(after.length)) node.remove();
}

/** @type {() => void} */
let draw = () => {};
let drawPending = false;

/**
 * Keeps `root` showing what `render` gives.
 * @param {Element} root
 * @param {() => Children} render
 */
export function mount(root, render) {
  /** @type {View[]} */
  let shown = [];
  draw = () => {
    const views = flatten(render());
    patchChildren(root, shown, views);
    shown = views;
  };
  root.replaceChildren();
  draw();
}

/** Call after any change of state. Several calls in a row draw once. */
export function redraw() {
  if (drawPending) return;
  drawPending = true;
  queueMicrotask(() => {
    drawPending = false;
    draw();
  });
}

/** Moves the focus once the pending redraw has made the element. @param {string} selector */
export function focusSoon(selector) {
  queueMicrotask(() =>
    /** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus(),
  );
}
