// What lies over the page: one dialog, and one passing message.
import { Job, asFailure } from "./api.js";
import { button, iconButton } from "./controls.js";
import { h, redraw } from "./dom.js";
import { failureBox } from "./tables.js";

/** @typedef {import("./dom.js").Children} Children */

/** @type {{title: string, content: () => Children, wide: boolean} | null} */
let dialog = null;
/** @typedef {{text?: string, failure?: import("./api.js").Failure, job?: Job}} Toast */
/** @type {Toast | null} */
let toast = null;

const dialogElement = () => /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));

/** @param {string} title @param {() => Children} content drawn anew at each redraw */
export function openDialog(title, content, wide = false) {
  dialog = { title, content, wide };
  redraw();
  queueMicrotask(() => dialogElement().showModal());
}

export const closeDialog = () => dialogElement().close();

/** @param {Toast | null} next */
function setToast(next) {
  toast = next;
  redraw();
}

/** @param {string} text */
export function announce(text) {
  const mine = { text };
  setToast(mine);
  setTimeout(() => toast === mine && setToast(null), 5000);
}

/** @param {unknown} thrown */
export const complain = (thrown) => setToast({ failure: asFailure(thrown) });

/**
 * Calls the server, saying `text` meanwhile. Gives the reply, or null once a failure is shown.
 * @param {string} text @param {string} action @param {object} fields
 */
export async function perform(text, action, fields) {
  const job = new Job(action, fields);
  setToast({ text, job });
  try {
    const reply = await job.reply;
    if (toast?.job === job) setToast(null);
    return reply;
  } catch (thrown) {
    if (asFailure(thrown).canceled) announce("Canceled.");
    else complain(thrown);
    return null;
  }
}

function toastView() {
  if (!toast) return null;
  const { text, failure, job } = toast;
  return h(
    "div.toast",
    {},
    failure ? failureBox(failure) : h("p", {}, text),
    job
      ? button("Cancel", () => job.cancel())
      : iconButton("close", "Dismiss", () => setToast(null)),
  );
}

export function overlay() {
  const onclose = () => {
    if (!dialogElement().open) dialog = null;
    redraw();
  };
  return [
    h(
      "dialog",
      { "aria-label": dialog?.title, class: dialog?.wide && "wide", onclose },
      dialog && [
        h("header", {}, h("h2", {}, dialog.title), iconButton("close", "Close", closeDialog)),
        dialog.content(),
      ],
    ),
    h("div", { role: "status" }, toastView()),
  ];
}
