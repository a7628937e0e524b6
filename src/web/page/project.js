// The project as the store has it, which `cli/ui/state.rs` writes. Every view of the UI is drawn from this one copy.

import { redraw } from "../../../crates/report/src/page/dom.js";
import { unpack } from "../../../crates/report/src/page/results.js";
import { reasonOf, request, takePulse } from "./server.js";
import { status } from "./status.js";

/** @typedef {import("../../../crates/report/src/page/results.js").CaseSummary} CaseSummary */
/** @typedef {{ sources: string[], build: string | null, program: string | null, test: string[], cases: string | null, research: boolean }} Settings */
/** @typedef {{ name: string, research: boolean, sources: string[], cases: number, mutants: number, score: string, checkpoints: string[] }} SessionRow */
/** @typedef {CaseSummary & { number: number, standing: string, from_file: boolean }} CaseRow */
/** @typedef {{ name: string, class: string, default: boolean, summary: string }} Operator */

/**
 * @typedef {object} Project
 * @property {string} session The test session that is shown. It need not exist yet.
 * @property {SessionRow[]} sessions
 * @property {Settings} settings
 * @property {Settings} project_settings Those of `sievert.toml` alone.
 * @property {number} tests
 * @property {CaseRow[]} cases
 * @property {{ Ok?: CaseSummary[], Err?: string }} unread_cases
 * @property {Operator[]} operators
 * @property {import("./savings.js").Stats} stats Of the store's own runs.
 * @property {boolean} has_share Whether the settings of selection name one.
 * @property {import("../../../crates/report/src/page/results.js").Results} results
 */

/** @type {Project | null} */
let latest = null;
let latestText = "";
let latestRevision = "";
/** Reads follow each other, so that an earlier one never replaces a later one. */
let reading = Promise.resolve(false);

export const hasProject = () => latest !== null;

export function project() {
  if (!latest) throw new Error("the project has not been read yet");
  return latest;
}

/** `undefined` until it exists. */
export const shownSession = () => project().sessions.find(({ name }) => name === project().session);

/** @type {(revision: string) => boolean} */
export const isUpToDate = (revision) => revision === latestRevision && !status.problem;

async function read() {
  const before = latestText;
  try {
    // The revision is taken first, so a change during the read leads to another read.
    const { revision } = await takePulse();
    const text = await request("/state");
    if (text !== before) {
      const state = JSON.parse(text);
      latest = { ...state, results: unpack(state.results) };
      latestText = text;
    }
    latestRevision = revision;
    status.problem = "";
  } catch (error) {
    status.problem = reasonOf(error);
  }
  redraw();
  return latestText !== before;
}

/** Reads the project again, and tells whether it has changed. A failure shows in the bar at the bottom. */
export function refresh() {
  reading = reading.then(read, read);
  return reading;
}
