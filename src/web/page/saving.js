// The ways in which a path leaves the page: saved, as a dataset, as a download, and as SQL.
import { button, textInput } from "./controls.js";
import { h, redraw } from "./dom.js";
import { counted } from "./figures.js";
import { fileNames, listFiles, refresh } from "./files.js";
import { announce, closeDialog, openDialog, perform } from "./overlay.js";
import { currentFile, currentPath, setFile, suggestedName } from "./path.js";
import { openInConsole } from "./sql_tab.js";

/**
 * @param {string} title
 * @param {string} advice
 * @param {string} initial
 * @param {(file: string) => void} save
 */
function askForName(title, advice, initial, save) {
  const extension = initial.slice(initial.lastIndexOf("."));
  let typed = initial;
  const file = () => (typed.toLowerCase().endsWith(extension) ? typed : typed + extension);
  /** @param {any} event */
  const oninput = (event) => {
    typed = event.target.value.trim();
    redraw();
  };
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    closeDialog();
    save(file());
  };
  openDialog(title, () => {
    const exists = fileNames().includes(file());
    return h(
      "form",
      { onsubmit },
      h("p.note", {}, advice),
      textInput("File name", initial, () => {}, { oninput, autofocus: true, required: true }),
      h(
        "footer",
        {},
        h("span.note", {}, exists && `${file()} exists already.`),
        h("button.primary", { type: "submit" }, exists ? "Replace" : "Save"),
      ),
    );
  });
}

export function savePath() {
  const advice =
    "The boards are saved, without any rows. Reopen them here, or run them with tenon run.";
  askForName("Save the path", advice, currentFile() || `${suggestedName()}.json`, async (file) => {
    if (!(await perform("Saving…", "save-path", { path: JSON.stringify(currentPath()), file })))
      return;
    setFile(file);
    announce(`Saved ${file}.`);
    await listFiles();
  });
}

export function saveDataset() {
  const advice =
    "The rows are saved as Parquet, together with this path, so that they can be rebuilt from newer inputs.";
  askForName("Save as a dataset", advice, `${suggestedName()}.parquet`, async (file) => {
    const reply = await perform(`Writing ${file}…`, "save-dataset", {
      path: JSON.stringify(currentPath()),
      file,
    });
    if (!reply) return;
    announce(`Saved ${counted(reply.count, "row")} as ${file}.`);
    await refresh();
  });
}

/**
 * @param {import("./path.js").Path} path
 * @param {string} view
 * @param {string} format
 * @param {string} stem
 */
export async function download(path, view, format, stem) {
  const name = `${stem}.${format}`;
  const blob = await perform(`Writing ${name}…`, "export", {
    path: JSON.stringify(path),
    view,
    format,
    check: true,
  });
  if (!blob) return;
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export async function showSql() {
  const reply = await perform("Writing the SQL…", "view-sql", {
    path: JSON.stringify(currentPath()),
    view: "rows",
  });
  if (!reply) return;
  const run = () => {
    closeDialog();
    openInConsole(reply.sql);
  };
  openDialog(
    "The path as SQL",
    () => [
      h("pre", { tabindex: 0 }, reply.sql),
      h(
        "footer",
        {},
        button("Copy", () => navigator.clipboard.writeText(reply.sql)),
        button("Run it and see the plan", run, { class: "primary" }),
      ),
    ],
    true,
  );
}
