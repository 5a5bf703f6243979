// The path as a stack of cards, each with its settings and what comes out of it.
import { ask, isWorking, stopQuestions } from "./answers.js";
import { asChoices, button, iconButton, row, select } from "./controls.js";
import { focusSoon, h, redraw } from "./dom.js";
import { KINDS } from "./editors.js";
import { barLines, counted, whole } from "./figures.js";
import { fileNames } from "./files.js";
import { changeBars, forecast, ledgerBars } from "./ledger.js";
import {
  EMPTY_PATH,
  canStep,
  currentFile,
  currentPath,
  datasetName,
  pathUpTo,
  setPath,
  spliceBoards,
  step,
  suggestedName,
} from "./path.js";
import { download, saveDataset, savePath, showSql } from "./saving.js";
import { failureBox, records, table } from "./tables.js";

/** @typedef {import("./api.js").Rows} Rows */
/** @typedef {import("./path.js").Board} Board */
/** @typedef {import("./dom.js").Children} Children */
/**
 * @typedef {object} Outcome it has columns once it has rows
 * @property {Children} view
 * @property {string[]} [columns]
 * @property {string} [size]
 */

const HISTOGRAM_BARS = 20;

/** @type {Set<string>} the many-to-many joins that were allowed to run */
const allowed = new Set();
/** @type {Outcome[]} by board number: stands in while a newer one is awaited, so that nothing jumps */
const lastOutcomes = [];

/** @param {Rows | undefined} rows */
const namesOf = (rows) => rows?.columns.map(({ name }) => name);

/** @param {number} number @returns {Outcome} */
function awaited(number) {
  const last = lastOutcomes[number];
  return {
    view: last
      ? h("div.outcome.stale", { inert: true }, last.view)
      : h("p.note.pending", {}, "Working…"),
  };
}

/** @param {Board | undefined} board @param {Rows} rows @param {string} label */
function display(board, rows, label) {
  if (board?.board === "summary") {
    const figures = Object.entries(records(rows)[0]);
    return h(
      "div.summary",
      {},
      figures.map(([name, value]) => h("p", {}, h("strong", {}, whole(Number(value))), name)),
    );
  }
  if (board?.board !== "histogram" || !rows.columns[1].numeric) return table(rows, label);
  const lines = rows.rows
    .slice(0, HISTOGRAM_BARS)
    .map(([key, value]) => ({
      label: key ?? "NULL",
      segments: [
        { value: Math.abs(Number(value)), kind: Number(value) < 0 ? "dropped" : "matched" },
      ],
      note: value === null ? "NULL" : whole(Number(value)),
    }));
  return h(
    "div.ledger",
    {},
    barLines(lines),
    rows.count > HISTOGRAM_BARS && h("p.note", {}, `The ${HISTOGRAM_BARS} largest.`),
  );
}

/**
 * What stands in for a join until it is known not to explode, or allowed to.
 * @param {number} number
 * @param {Board} board
 */
function holdBack(number, board) {
  const { on, match } = board;
  const keyed = {
    ...currentPath(),
    boards: [...pathUpTo(number - 1).boards, { board: "join", with: board.with, on, match }],
  };
  const identity = JSON.stringify(keyed);
  if (allowed.has(identity)) return null;
  const { rows, failure } = ask(keyed, "worst_keys");
  if (!rows) return failure ? { view: failureBox(failure) } : awaited(number);
  const proceed = () => {
    allowed.add(identity);
    redraw();
  };
  return rows.count ? { view: forecast(pathUpTo(number), rows, proceed) } : null;
}

/** @param {number} number @param {string[]} inputColumns @returns {Outcome} */
function outcomeOf(number, inputColumns) {
  const path = pathUpTo(number);
  const board = number ? path.boards[number - 1] : undefined;
  const kind = board?.board;
  const held = board && kind === "join" && holdBack(number, board);
  if (held) return held;
  const limit = kind === "table" ? 1000 : 50;
  const { rows, failure } = ask(path, "shown", {
    limit,
    check: kind === "diff" || Boolean(board?.expect),
  });
  if (!rows) return failure ? { view: failureBox(failure) } : awaited(number);

  const passesInput = kind === "summary" || kind === "table" || board?.display_only;
  const columns = passesInput ? inputColumns : (namesOf(rows) ?? []);
  const counting =
    !passesInput && rows.count <= limit ? null : ask(path, "count", { urgent: false });
  const count = counting ? counting.rows && Number(counting.rows.rows[0][0]) : rows.count;
  const view = [
    counting?.failure && failureBox(counting.failure),
    board?.on && ledgerBars(path, count),
    kind === "diff" && changeBars(path),
    display(board, rows, number ? `Rows of board ${number}` : "Starting rows"),
  ];
  const size = `${count === undefined ? "… rows" : counted(count, "row")} · ${counted(columns.length, "column")}`;
  return (lastOutcomes[number] = { view, columns, size });
}

/**
 * @param {number} number
 * @param {Board} board
 * @param {string[] | undefined} input
 * @returns {import("./editors.js").Form}
 */
function formOf(number, board, input) {
  const other = board.with && { version: 1, start: board.with, boards: [] };
  const paired = {
    ...currentPath(),
    boards: [...pathUpTo(number - 1).boards, { board: "join", with: board.with }],
  };
  return {
    board,
    id: `board-${number}`,
    columns: input ?? lastOutcomes[number - 1]?.columns ?? [],
    incoming: (other && namesOf(ask(other, "shown").rows)) || [],
    suggestedKeys() {
      const rows = input && other && ask(paired, "suggested_keys").rows;
      return rows ? records(rows) : [];
    },
    change: (fields) => spliceBoards(number - 1, 1, { ...board, ...fields }),
  };
}

/**
 * @param {number} number
 * @param {string} title
 * @param {Children} editor
 * @param {Outcome} outcome
 * @param {Children} [tools]
 */
function card(number, title, editor, outcome, tools) {
  return h(
    "section.card",
    {
      id: `board-${number}`,
      tabindex: -1,
      "aria-label": number ? `Board ${number}: ${title}` : title,
    },
    h(
      "header",
      {},
      h("span.step", { "aria-hidden": "true" }, number || "•"),
      h("h2", {}, title),
      h("span.size", {}, outcome.size),
      tools,
    ),
    editor && h("div.editor", {}, editor),
    h("div.outcome", {}, outcome.view),
  );
}

/** @param {number} number */
function boardTools(number) {
  const { boards } = currentPath();
  /** @param {number} upper @param {number} landing */
  const swap = (upper, landing) => {
    spliceBoards(upper - 1, 2, boards[upper], boards[upper - 1]);
    focusSoon(`#board-${landing}`);
  };
  const remove = () => {
    spliceBoards(number - 1, 1);
    focusSoon(`#board-${number - 1}`);
  };
  return h(
    "span.tools",
    {},
    iconButton("up", "Move this board up", () => swap(number - 1, number - 1), number === 1),
    iconButton(
      "down",
      "Move this board down",
      () => swap(number, number + 1),
      number === boards.length,
    ),
    iconButton("close", "Remove this board", remove),
  );
}

/**
 * A path from a file can hold anything; the library says what is wrong with it.
 * @param {number} number
 * @param {string[] | undefined} input
 */
function boardParts(number, input) {
  const board = currentPath().boards[number - 1];
  try {
    const kind = KINDS[board.board];
    const editor = kind.editor?.(formOf(number, board, input));
    const unreadable =
      board.with && ask({ version: 1, start: board.with, boards: [] }, "shown").failure;
    return {
      title: board.title ? `${kind.title}: ${board.title}` : kind.title,
      editor,
      lacks: unreadable ? "" : kind.lacks?.(board),
    };
  } catch {
    return { title: "Unreadable board", editor: null, lacks: "" };
  }
}

/** @param {string} kind @param {object} [fields] */
function addBoard(kind, fields) {
  const count = currentPath().boards.length;
  spliceBoards(count, 0, { board: kind, ...KINDS[kind].fresh, ...fields });
  focusSoon(`#board-${count + 1}`);
}

/**
 * Starts from the file, or gives it to the board that needs one, or else joins it.
 * @param {string} file
 */
export function useInPath(file) {
  const path = currentPath();
  const at = path.boards.findIndex(
    (board) => ["join", "union", "diff"].includes(board?.board) && !board.with,
  );
  if (!path.start) setPath({ ...path, start: { file } });
  else if (at >= 0) spliceBoards(at, 1, { ...path.boards[at], with: { file } });
  else addBoard("join", { with: { file } });
}

/** @param {boolean} ready */
function toolbar(ready) {
  const started = Boolean(currentPath().start);
  return h(
    "div.toolbar",
    {},
    h("h1", {}, currentFile() || "Untitled path"),
    isWorking() && button("Stop", stopQuestions, { class: "working" }),
    iconButton("undo", "Undo", () => step("undo"), !canStep("undo")),
    iconButton("redo", "Redo", () => step("redo"), !canStep("redo")),
    button("New", () => setPath(EMPTY_PATH, ""), { disabled: !started }),
    button("See SQL", showSql, { disabled: !ready }),
    button("Save path", savePath, { class: "primary", disabled: !started }),
  );
}

/** @param {boolean} ready */
function ending(ready) {
  /** @param {string} label @param {string} format */
  const offer = (label, format) =>
    button(label, () => download(currentPath(), "rows", format, suggestedName()), {
      disabled: !ready,
      "aria-label": `Download ${label}`,
    });
  const kinds = Object.entries(KINDS).map(([kind, { title, purpose }]) =>
    button(title, () => addBoard(kind), { title: purpose }),
  );
  return h(
    "section.ending",
    {},
    h("div", { role: "group", "aria-label": "Add a board" }, row("Add a board", kinds)),
    row(
      "Download",
      offer("CSV", "csv"),
      offer("Parquet", "parquet"),
      offer("xlsx", "xlsx"),
      button("Save as dataset", saveDataset, { disabled: !ready, class: "apart" }),
    ),
  );
}

export function boardsTab() {
  const path = currentPath();
  const chooser = select(
    "Starting dataset",
    datasetName(path.start),
    asChoices(fileNames()),
    (file) => setPath({ ...path, start: { file } }),
  );
  lastOutcomes.length = path.start ? Math.min(lastOutcomes.length, path.boards.length + 1) : 0;
  if (!path.start) {
    const advice =
      "Then stack boards on it: join it to another file, add or remove rows, filter, pivot. Each board shows its rows as you go.";
    return [
      toolbar(false),
      h(
        "section.welcome",
        {},
        h("h2", {}, "Start from a file"),
        h("p", {}, advice),
        chooser,
        h("p.note", {}, "Or drop CSV or Parquet files anywhere on this page."),
      ),
    ];
  }
  let outcome = outcomeOf(0, []);
  const cards = [card(0, "Start", row("Dataset", chooser), outcome)];
  for (let number = 1; number <= path.boards.length; number++) {
    const input = outcome.columns;
    const { title, editor, lacks } = boardParts(number, input);
    if (lacks) outcome = { view: h("p.note.pending", {}, lacks) };
    else if (input) outcome = outcomeOf(number, input);
    else
      outcome = isWorking()
        ? awaited(number)
        : { view: h("p.note.pending", {}, "Waiting for the board above.") };
    cards.push(card(number, title, editor, outcome, boardTools(number)));
  }
  const ready = Boolean(outcome.columns);
  return [
    toolbar(ready),
    h("div.stack", { "aria-busy": String(isWorking()) }, cards),
    ending(ready),
  ];
}
