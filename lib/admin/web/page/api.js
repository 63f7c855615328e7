// The JSON API of wpcron-web(7), and the shapes of its rows.

/**
 * @typedef {object} Scheduled
 * @property {number} id
 * @property {string} hook
 * @property {string} args_text
 * @property {number} time
 * @property {string | null} schedule
 * @property {number | null} interval
 * @property {string | null} cron
 * @property {string | null} timezone
 * @property {string | null} group
 * @property {number} priority
 * @property {string} status
 * @property {number} attempt
 */
/** @typedef {Scheduled & {paused: boolean, unhandled: boolean}} EventRow */
/**
 * @typedef {Scheduled & {number: number, outcome: string, started_ms: number, duration_us: number, trigger: string,
 *   runner: string, message: string, log: string[]}} RunRow
 */
/** @typedef {{name: string, display: string, interval: number, source: string, events: number}} ScheduleRow */
/**
 * @typedef {object} Status
 * @property {number} last_pass
 * @property {string} spawn
 * @property {Record<string, number>} counts
 * @property {{all: boolean, hooks: string[], groups: string[]}} paused
 * @property {Record<string, {callback: string}>} hooks
 */
/** @typedef {{kind: string, severity: string, hook: string | null, message: string, remedy: string}} Finding */
/** @typedef {{hook: string, next: number, pending: number, counts: number[]}} Lane */
/** @typedef {{since: number, step: number, more: number, hooks: Lane[]}} Timeline */
/** @typedef {{since: number, step: number, complete: number[], failed: number[]}} Chart */
/** @typedef {{status: string, findings: Finding[]}} Health */
/** @typedef {{status: Status, health: Health, timeline: Timeline, chart: Chart}} Overview */
/**
 * The row that each reading operation gives.
 * @typedef {{"status": Status, "overview": Overview, "event.list": EventRow, "event.count": {count: number},
 *   "event.views": Record<string, number>, "history.list": RunRow, "schedule.list": ScheduleRow,
 *   "schedule.preview": {time: number}, "time.parse": {time: number}}} Rows
 */
/** @typedef {Record<string, string | number | null | undefined>} Query */

const TIMEOUT_MS = 30000;

/** What the host lets this visitor do. */
export const session = { title: "", version: "", change: false, trigger: false };

let clockLead = 0;

/** The time by the schedule's clock, which may differ from the browser's. */
export function now() {
  return Math.floor(Date.now() / 1000 + clockLead);
}

export class ApiError extends Error {
  /** @param {number} status 0 if there was no answer @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * The message of anything thrown, as a sentence.
 * @param {unknown} error
 */
export function messageOf(error) {
  return sentence(error instanceof Error ? error.message : String(error));
}

/** @param {string} text */
export function sentence(text) {
  // A first word with punctuation in it is a name, whose case matters.
  return text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase()).replace(/[^.!?]$/, "$&.");
}

/** @param {string} address @param {RequestInit} [options] */
async function request(address, options) {
  const response = await fetch(address, {
    ...options,
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new ApiError(
      0,
      options ? "No answer from the server, so check whether this took effect." : "The server does not answer.",
    );
  });
  if (response.ok) return response;
  if (response.status === 401 || response.type === "opaqueredirect")
    throw new ApiError(401, "You are signed out. Reload the page, or open its link again.");
  const body = await response.json().catch(() => ({}));
  throw new ApiError(response.status, body.message ?? `The server answered with status ${response.status}.`);
}

/**
 * A query string of the values that are set.
 * @param {Query} query
 */
export function queryString(query) {
  const pairs = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const text = new URLSearchParams(pairs.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text}`;
}

/**
 * @template {keyof Rows} Name
 * @param {Name} name
 * @param {Query} query
 * @returns {Promise<Rows[Name][]>}
 */
export async function read(name, query = {}) {
  const answer = await (await request(`api/${name}${queryString(query)}`)).json();
  clockLead = answer.now - Date.now() / 1000;
  return answer.rows;
}

/**
 * @param {string} name
 * @param {object} fields
 * @returns {Promise<EventRow & {count: number}>} an event from event.add and event.edit, else a count
 */
export async function change(name, fields) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
  return (await (await request(`api/${name}`, options)).json()).rows[0];
}

export async function trigger() {
  await request("wp-cron.php", { method: "POST" });
}

export async function loadSession() {
  Object.assign(session, await (await request("api/session")).json());
}
