// The page: its tabs, the files beside them, and the keys and drops that work anywhere.
import { settleQuestions } from "./answers.js";
import { boardsTab, useInPath } from "./boards_tab.js";
import { h, mount, redraw } from "./dom.js";
import { addFiles, filePanel, listFiles } from "./files.js";
import { overlay } from "./overlay.js";
import { currentPath, step } from "./path.js";
import { savePath } from "./saving.js";
import { sqlTab, useInSql } from "./sql_tab.js";

const inSqlTab = () => location.hash === "#sql";

/** @param {string} file */
const useFile = (file) => (inSqlTab() ? useInSql(file) : useInPath(file));

function fileAdvice() {
  if (inSqlTab()) return "Pick a file to put its name in the query.";
  return currentPath().start ? "Pick a file to join it." : "Pick a file to start from.";
}

function page() {
  /** @param {string} href @param {string} label @param {boolean} current */
  const tab = (href, label, current) => h("a", { href, "aria-current": current && "page" }, label);
  const skip = h(
    "button.skip",
    { type: "button", onclick: () => document.querySelector("main")?.focus() },
    "Skip the files",
  );
  const views = [
    h(
      "header.top",
      {},
      h("span.brand", {}, h("img", { src: "icon.svg", alt: "" }), "tenon"),
      h(
        "nav",
        { "aria-label": "Views" },
        tab("#boards", "Boards", !inSqlTab()),
        tab("#sql", "SQL", inSqlTab()),
      ),
      skip,
    ),
    filePanel(fileAdvice(), useFile),
    h("main", { tabindex: -1 }, inSqlTab() ? sqlTab() : boardsTab()),
    overlay(),
  ];
  settleQuestions();
  return views;
}

addEventListener("hashchange", redraw);

addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || inSqlTab() || document.querySelector("dialog[open]"))
    return;
  const key = event.key.toLowerCase();
  const typing = event.target instanceof HTMLInputElement && event.target.type === "text";
  if (key === "s" && currentPath().start) savePath();
  else if (key === "z" && !typing) step(event.shiftKey ? "redo" : "undo");
  else return;
  event.preventDefault();
});

for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") addFiles([...event.dataTransfer.files], useFile);
  });
}

mount(document.body, page);
listFiles();
