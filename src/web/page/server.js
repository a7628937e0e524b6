// The routes of `web/mod.rs`.

/**
 * What to do once a job has succeeded. Only the tab that started the job does it.
 * @typedef {object} Sequel
 * @property {string} [keepsOutputIn] The draft that takes the job's outcome, which is then not announced.
 * @property {string} [about] What that outcome is about.
 * @property {boolean} [showsOwnFailure] That draft takes a failure too.
 * @property {string} [clears] How the names of the drafts begin that the job has used up.
 * @property {string} [remedy] Stands in for a failure's advice about flags, which a form does not have.
 * @property {boolean} [reruns] Run the mutants that the job has made pending.
 * @property {boolean} [switches] The job has made another test session the current one.
 */

/**
 * A command for Sievert. `words` are more arguments, in shell quoting.
 * @typedef {{ title: string, args: string[], words?: string, stdin?: string, terminal?: boolean, session?: string, sequel?: Sequel }} Order
 */

/** @typedef {{ id: number, title: string | null, terminal: boolean, sequel: Sequel | null }} Job */

/**
 * @typedef {object} JobState
 * @property {number | null} status The exit status, once it has ended.
 * @property {string} stdout
 * @property {string[]} messages
 * @property {string | null} stage
 * @property {[done: number, total: number] | null} progress
 * @property {"starting" | "talking" | "deciding" | "decided" | null} phase
 * @property {string} dialogue
 */

/** @typedef {{ revision: string, jobs: Job[] }} Pulse */

/** The request got no answer: the server has stopped, or the page is being reloaded. */
export const NO_ANSWER = new Error("The server does not answer. Is `sievert ui` still running?");

/** With a body, the request is a POST. @type {(path: string, body?: string) => Promise<string>} */
export const request = async (path, body) => {
  let response;
  let text;
  try {
    // The query holds the token.
    response = await fetch(`${path}${location.search}`, body === undefined ? {} : { method: "POST", body });
    text = await response.text();
  } catch {
    throw NO_ANSWER;
  }
  if (!response.ok) throw new Error(text);
  return text;
};

/** @type {() => Promise<Pulse>} */
export const takePulse = async () => JSON.parse(await request("/pulse"));

/** @type {(order: Order) => Promise<Job>} */
export const startJob = async (order) => {
  const id = Number(await request("/jobs", JSON.stringify(order)));
  return { id, title: order.title, terminal: order.terminal ?? false, sequel: order.sequel ?? null };
};

/** The server waits a little for the job to end before it answers. @type {(job: Job) => Promise<JobState>} */
export const stateOfJob = async (job) => JSON.parse(await request(`/jobs/${job.id}`));

/** @type {(job: Job) => Promise<unknown>} */
export const cancelJob = (job) => request(`/jobs/${job.id}/cancel`, "");

/** @type {(job: Job, text: string) => Promise<unknown>} */
export const typeInto = (job, text) => request(`/jobs/${job.id}/input`, text);

/** @type {(milliseconds: number) => Promise<void>} */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @type {(error: unknown) => string} */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));

/** Flags for the values that are given, each in one word so that no value is taken for a flag. @type {(values: Record<string, string | boolean>) => string[]} */
export const flags = (values) =>
  Object.entries(values)
    .filter(([, value]) => value)
    .map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`));

/** As a shell would need it. @type {(word: string) => string} */
export const quoted = (word) => (/^[\w./+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
