// What has been typed or computed in this tab, and not stored yet. It outlives redraws, other views and reloads.

import { redraw } from "../../../crates/report/src/page/dom.js";

/** The query holds the token, so each run of the server has its own drafts. */
const KEY = `sievert-drafts${location.search}`;

/** @type {() => Map<string, unknown>} */
const load = () => {
  try {
    return new Map(JSON.parse(sessionStorage.getItem(KEY) ?? "[]"));
  } catch {
    return new Map();
  }
};

const drafts = load();

function changed() {
  try {
    sessionStorage.setItem(KEY, JSON.stringify([...drafts]));
  } catch {
    // The storage is full or switched off, so the drafts last only until the next reload.
  }
  redraw();
}

/**
 * @template Value
 * @param {string} name
 * @param {Value} initial
 * @returns {Value extends string ? string : Value}
 */
export function draft(name, initial) {
  return /** @type {Value extends string ? string : Value} */ (drafts.has(name) ? drafts.get(name) : initial);
}

/** @type {(values: Record<string, unknown>) => void} */
export const setDrafts = (values) => {
  for (const [name, value] of Object.entries(values)) drafts.set(name, value);
  changed();
};

/** Forgets those whose names begin with `prefix`. @param {string} prefix */
export function clearDrafts(prefix) {
  for (const name of [...drafts.keys()]) {
    if (name.startsWith(prefix)) drafts.delete(name);
  }
  changed();
}

/**
 * What a job printed, or why it failed. `about` tells which input that was for.
 * @typedef {{ about: string, stdout: string, failure: string[] | null }} Outcome
 */

/** @type {(name: string) => Outcome | null} */
export const outcomeIn = (name) => draft(name, /** @type {Outcome | null} */ (null));
