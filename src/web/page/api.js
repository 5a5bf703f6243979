// Calls to the server. Addresses are relative, so each carries the token.

/** @typedef {{name: string, type: string, numeric: boolean}} Column */
/**
 * @typedef {object} Rows
 * @property {Column[]} columns
 * @property {(string | null)[][]} rows
 * @property {number} count
 * @property {string} tag
 * @property {boolean} lines
 */

const CANCELED = "57014";

export class Failure extends Error {
  /** @param {{message: string, hint?: string, state?: string, position?: number}} error */
  constructor({ message, hint = "", state = "", position = -1 }) {
    super(message);
    this.hint = hint;
    this.canceled = state === CANCELED;
    /** A byte offset into the SQL, or -1. */
    this.position = position;
  }
}

/** @param {unknown} thrown */
export const asFailure = (thrown) =>
  thrown instanceof Failure ? thrown : new Failure({ message: String(thrown) });

/** Gives the reply's JSON, or its Blob. @param {string} action @param {BodyInit} body */
async function post(action, body, keepalive = false) {
  const response = await fetch(`api/${action}`, { method: "POST", body, keepalive }).catch(
    () => null,
  );
  if (!response?.ok) {
    throw new Failure({
      message: "The server does not answer.",
      hint: "Start tenon ui again, and open the address that it prints.",
    });
  }
  if (response.headers.get("Content-Type") !== "application/json") return response.blob();
  const reply = await response.json();
  if (reply.error) throw new Failure(reply.error);
  return reply;
}

/** @param {File} file @returns {Promise<{name: string}>} */
export const upload = (file) => post(`upload?name=${encodeURIComponent(file.name)}`, file);

/** @type {Set<Job>} */
const running = new Set();
addEventListener("pagehide", () => running.forEach((job) => job.cancel()));

/** A call that can be watched and canceled. */
export class Job {
  /** @param {string} action @param {object} fields */
  constructor(action, fields) {
    this.id = 1 + Math.floor(Math.random() * 2 ** 48);
    running.add(this);
    /** @type {Promise<any>} */
    this.reply = post(action, JSON.stringify({ ...fields, job: this.id })).finally(() =>
      running.delete(this),
    );
  }

  cancel() {
    post("cancel", JSON.stringify({ job: this.id }), true).catch(() => {});
  }

  /**
   * Reports how much of its current step is done, or -1, until it ends.
   * @param {(done: number) => void} report
   */
  async watch(report) {
    for (;;) {
      await new Promise((resume) => setTimeout(resume, 150));
      if (!running.has(this)) return;
      const reply = await post("progress", JSON.stringify({ job: this.id })).catch(() => null);
      if (reply && running.has(this)) report(reply.progress);
    }
  }
}
