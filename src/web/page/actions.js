// Runs Sievert's commands for the user, one action at a time, and says how each has ended.

import { redraw } from "../../../crates/report/src/page/dom.js";
import { relayConversation } from "./conversation.js";
import { closeDialog } from "./dialog.js";
import { clearDrafts, draft, setDrafts } from "./drafts.js";
import { project, refresh } from "./project.js";
import { cancelJob, NO_ANSWER, pause, reasonOf, request, startJob, stateOfJob } from "./server.js";
import { announce, announceFailure, status } from "./status.js";

/** @typedef {import("./server.js").Job} Job */
/** @typedef {import("./server.js").JobState} JobState */
/** @typedef {import("./server.js").Order} Order */

/** An action lasts at least this many milliseconds, so that a key that is pressed twice starts only one. */
const SHORTEST_ACTION = 400;
/** The exit statuses of a command that has done its work. With 1, the score is under the least that was asked for. */
const SUCCESSES = [0, 1];
const INTERRUPTED = 130;
/** The draft that holds the job that this tab has started, so that a reload can go on with it. */
const OWN_JOB = "own-job";

/** The ids of the jobs that this tab has followed. @type {Set<number>} */
const followed = new Set();
let areResultsHeld = false;

/** Between a change to the cases and the run that settles it, the survivors are pending. That state is not shown. */
export const holdsResults = () => areResultsHeld;

/** Does `work`, unless another action is under way. @type {(title: string, work: () => Promise<unknown>) => Promise<void>} */
export const act = async (title, work) => {
  if (status.activity) return;
  status.activity = { text: title };
  status.notice = null;
  redraw();
  const longEnough = pause(SHORTEST_ACTION);
  try {
    await work();
  } catch (error) {
    announceFailure(`${title} failed`, [reasonOf(error)]);
  }
  await refresh();
  await longEnough;
  areResultsHeld = false;
  status.activity = null;
  redraw();
};

/** Shows a job's progress until it ends. @type {(job: Job) => Promise<JobState>} */
const follow = async (job) => {
  followed.add(job.id);
  const relay = job.terminal ? relayConversation(job) : null;
  try {
    for (;;) {
      const state = await stateOfJob(job);
      relay?.(state);
      if (state.status !== null) return state;
      status.activity = {
        text: state.stage ?? job.title ?? "",
        progress: state.progress,
        cancel: () => cancelJob(job),
        hasDialog: job.terminal && state.phase !== "decided",
      };
      redraw();
    }
  } catch (error) {
    if (relay) closeDialog();
    // A reload breaks off the request too, and the new page must find the job.
    if (error !== NO_ANSWER) clearDrafts(OWN_JOB);
    throw error;
  }
};

/** @type {(state: JobState) => boolean} */
const hasSucceeded = (state) => SUCCESSES.includes(state.status ?? INTERRUPTED);

/** A command's last line says what it has done. @type {(state: JobState) => string} */
const lastLine = (state) => state.stdout.trim().split("\n").at(-1) ?? "";

/** @type {(job: Job, state: JobState) => string[]} */
const whyItFailed = (job, state) => {
  if (job.terminal) return [state.dialogue.trim()];
  const remedy = job.sequel?.remedy;
  return state.messages.map((line) => (remedy && /^help: .* --\w/.test(line) ? `help: ${remedy}` : line));
};

/** @type {(job: Job, state: JobState) => void} */
const announceEnd = (job, state) => {
  if (state.status === INTERRUPTED) announce("Cancelled. Finished work is kept.");
  else if (!hasSucceeded(state)) announceFailure(`${job.title} failed`, whyItFailed(job, state));
  else if (!job.sequel?.keepsOutputIn) announce(lastLine(state), state.messages);
};

/** Follows a job of this tab's, and does its sequel. Returns its state if it has succeeded. @type {(job: Job) => Promise<JobState | null>} */
const finish = async (job) => {
  const { keepsOutputIn, about, showsOwnFailure, clears, reruns, switches } = job.sequel ?? {};
  areResultsHeld ||= reruns === true;
  setDrafts({ [OWN_JOB]: job });
  const state = await follow(job);
  clearDrafts(OWN_JOB);
  announceEnd(job, state);
  if (!hasSucceeded(state)) {
    if (keepsOutputIn && showsOwnFailure && state.status !== INTERRUPTED) {
      setDrafts({ [keepsOutputIn]: { about, stdout: "", failure: state.messages } });
      announceFailure(`${job.title} failed`);
    }
    return null;
  }
  if (keepsOutputIn) setDrafts({ [keepsOutputIn]: { about, stdout: state.stdout, failure: null } });
  if (clears) clearDrafts(clears);
  if (switches) await request("/follow", "");
  if (reruns) await rerun(state);
  return state;
};

/** Runs what a change has left pending, and announces the change with the new score. @param {JobState} change */
async function rerun(change) {
  await carryOut({ title: "Running the mutants again", args: ["mutant", "run", "--as-before"] });
  const { notice } = status;
  if (!notice) return;
  notice.title = `${lastLine(change)}. ${notice.title}`;
  notice.lines = [...change.messages, ...notice.lines];
}

/**
 * One step of an action. It is about the test session that the page shows, even if another has just become current.
 * @type {(order: Order) => Promise<JobState | null>}
 */
export const carryOut = async (order) => {
  // An earlier outcome must not pass for this job's.
  if (order.sequel?.keepsOutputIn) setDrafts({ [order.sequel.keepsOutputIn]: null });
  return finish(await startJob({ session: project().session, ...order }));
};

/** An action of one step. @type {(order: Order) => Promise<void>} */
export const perform = (order) => act(order.title, () => carryOut(order));

/** Goes on with the job that this tab had started before it was reloaded. */
export function resumeOwnJob() {
  const job = draft(OWN_JOB, /** @type {Job | null} */ (null));
  if (job) act(job.title ?? "", () => finish(job));
}

/** Shows the progress and the end of a job that another tab has started. @param {Job[]} jobs */
export function watchOtherTabs(jobs) {
  const job = jobs.find(({ id, title }) => title && !followed.has(id));
  if (job) act(job.title ?? "", async () => announceEnd(job, await follow(job)));
}
