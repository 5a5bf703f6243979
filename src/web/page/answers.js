// What the boards ask of the server, remembered by the question.
//
// Drawing asks for what it needs and shows what is known so far. A question that a whole drawing
// has not asked is no longer needed, so its query is canceled.
import { Failure, Job, asFailure } from "./api.js";
import { redraw } from "./dom.js";

/** @typedef {import("./api.js").Rows} Rows */
/** @typedef {{rows?: Rows, failure?: Failure}} Answer neither, while it is awaited */
/** @typedef {Answer & {fields: object, urgent: boolean, job?: Job}} Question */

const MAX_RUNNING = 2;
const MAX_REMEMBERED = 200;

/** @type {Map<string, Question>} */
const questions = new Map();
/** @type {Set<Question>} */
let asked = new Set();

/** @param {Question} question */
const isOpen = (question) => !question.rows && !question.failure;

/**
 * A view of the path's last board. Counts are not `urgent`, and wait for previews.
 * @param {import("./path.js").Path} path
 * @param {string} view
 * @returns {Answer}
 */
export function ask(path, view, { limit = 50, check = false, urgent = true } = {}) {
  const fields = { path: JSON.stringify(path), view, limit, check };
  const key = JSON.stringify(fields);
  const question = questions.get(key) ?? { fields, urgent };
  questions.set(key, question);
  asked.add(question);
  return question;
}

/** @param {Question} question */
async function start(question) {
  question.job = new Job("view", question.fields);
  try {
    question.rows = await question.job.reply;
  } catch (thrown) {
    question.failure = asFailure(thrown);
  }
  redraw();
}

/** Call after each drawing. */
export function settleQuestions() {
  for (const [key, question] of questions) {
    if (asked.has(question)) continue;
    if (isOpen(question)) question.job?.cancel();
    if (!question.rows || questions.size > MAX_REMEMBERED) questions.delete(key);
  }
  const open = [...asked].filter(isOpen);
  const urgent = open.filter((question) => question.urgent);
  const waiting = (urgent.length ? urgent : open).filter((question) => !question.job);
  const room = MAX_RUNNING - open.filter((question) => question.job).length;
  waiting.slice(0, Math.max(room, 0)).forEach(start);
  asked = new Set();
}

export const isWorking = () => [...asked].some(isOpen);

/** Stops all that is running or waiting, until the path changes or `forgetAnswers` is called. */
export function stopQuestions() {
  for (const question of [...questions.values()].filter(isOpen)) {
    question.job?.cancel();
    question.failure = new Failure({ message: "Stopped.", hint: "Refresh runs it again." });
  }
  redraw();
}

/** For when files have changed. */
export function forgetAnswers() {
  stopQuestions();
  questions.clear();
}
