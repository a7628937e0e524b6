// Runs Sievert's commands through the server, and shows how they go.

import { button, h, line, part, visible } from "../../report/page/dom.js";
import { app, render } from "../../report/page/frame.js";
import { unpack } from "../../report/page/results.js";

/**
 * @typedef {{ args: string[], words?: string, stdin?: string, terminal?: boolean, title?: string }} Order
 * @typedef {{ status: number | null, stdout: string, messages: string[], stage: string | null, progress: number[] | null }} State
 */

/** How often results are read again during a run, in milliseconds. */
const LIVE_EVERY = 2000;

/** Has later commands be about this test session, even after a reload. @type {(name: string) => () => void} */
export const turnTo = (name) => () => sessionStorage.setItem(location.search, name);

/** @type {(path: string, body?: string) => Promise<unknown>} */
export const request = async (path, body) => {
  const response = await fetch(`${path}${location.search}`, body === undefined ? {} : { method: "POST", body });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
};

/** @type {(order: Order) => Promise<number>} */
export const start = async (order) =>
  Number(await request("/jobs", JSON.stringify({ ...order, session: sessionStorage.getItem(location.search) })));

/** @type {(job: number, watch?: (state: State) => unknown) => Promise<State>} */
export const follow = async (job, watch) => {
  for (;;) {
    const state = /** @type {State} */ (await request(`/jobs/${job}`));
    watch?.(state);
    if (state.status !== null) return state;
  }
};

/** For a command that only reads. It is no fault if there is nothing to read yet. @type {(...args: string[]) => Promise<State>} */
const read = async (...args) => {
  const state = await follow(await start({ args }));
  const isEmpty = /no mutation results yet|no test session is current/.test(state.messages[0]);
  if (state.status !== 0 && !isEmpty) announce("Reading the test session failed", state.messages, true);
  return state;
};

/**
 * @template Item
 * @param {State} state
 * @returns {Item[]}
 */
export function jsonLines({ stdout }) {
  return stdout
    .split("\n")
    .filter(Boolean)
    .map((text) => JSON.parse(text));
}

/**
 * @template Item
 * @param {string[]} args
 * @returns {Promise<Item[]>}
 */
export async function listOf(...args) {
  return jsonLines(await read(...args, "--json"));
}

/** @type {(title: string, lines?: string[], hasFailed?: boolean) => void} */
export const announce = (title, lines = [], hasFailed = false) => {
  const parts = visible(title).split("`");
  const heading = h(
    "b",
    {},
    parts.map((text, index) => (index % 2 ? h("code", {}, text) : text)),
  );
  const details = lines.length > 0 && h("pre", {}, visible(lines.join("\n")));
  const className = `card ${hasFailed ? "failed" : ""}`;
  dismiss();
  part("notices").prepend(h("div", { className }, line(heading, button("Close", dismiss, "quiet")), details));
};

/** Removes what has been announced, but not the progress of a job. */
export const dismiss = () => part("notices").querySelector(".card:not([aria-busy])")?.remove();

/** Reads the results again, and returns Sievert's warnings about them. */
async function load() {
  const { status, stdout, messages } = await read("report", "--format=page-data");
  app.results = status === 0 ? unpack(stdout) : null;
  return status === 0 ? messages : [];
}

export async function refresh() {
  const warnings = await load();
  await render();
  return warnings;
}

/** Shows a job's progress until it ends. Returns its state if it has succeeded. @type {(job: number, title: string) => Promise<State | null>} */
export const attend = async (job, title) => {
  const [text, bar] = [h("b", {}, title), h("progress", { "aria-label": title })];
  const cancel = button("Cancel", () => request(`/jobs/${job}/cancel`, ""));
  const progressCard = h("div", { className: "card", "aria-busy": true }, line(text, cancel), bar);
  dismiss();
  part("notices").append(progressCard);
  let due = Date.now() + LIVE_EVERY;
  const state = await follow(job, async ({ stage, progress, status }) => {
    text.textContent = `${stage ?? title}${progress ? `: ${progress.join(" of ")}` : ""}`;
    if (progress) Object.assign(bar, { max: progress[1] || 1, value: progress[0] });
    else bar.removeAttribute("value");
    // Views that hold what the user has typed or opened are left alone.
    if (status !== null || !progress || Date.now() < due || part("view").querySelector("input, select, details[open]"))
      return;
    due = Number.POSITIVE_INFINITY;
    await refresh();
    due = Date.now() + LIVE_EVERY;
  }).finally(() => progressCard.remove());
  if (state.status === 130) {
    await refresh();
    announce("Cancelled. Finished work is kept.");
  } else if (state.status !== 0 && state.status !== 1) {
    announce(`${title} failed`, state.messages, true);
  } else {
    return state;
  }
  return null;
};

/** For a command whose output the caller shows. @type {(title: string, order: Order) => Promise<State | null>} */
export const compute = async (title, order) => attend(await start(order), title);

/** Shows the new results, and the last line of a command that has changed them. @type {(state: State | null) => Promise<void>} */
export const conclude = async (state) => {
  if (!state) return;
  await refresh();
  announce(state.stdout.trim().split("\n").pop() ?? "", state.messages);
};

/** @type {(title: string, order: Order, then?: () => void) => Promise<void>} */
export const perform = async (title, order, then) => {
  const state = await attend(await start({ ...order, title }), title);
  if (state) then?.();
  await conclude(state);
};

/** Flags for the values that are given, each in one word so that no value is taken for a flag. @type {(values: Record<string, string | boolean>) => string[]} */
export const flags = (values) =>
  Object.entries(values)
    .filter(([, value]) => value)
    .map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`));

/** @type {(placeholder?: string, className?: string) => HTMLInputElement} */
export const textBox = (placeholder = "", className = "") => h("input", { placeholder, className, spellcheck: false });

/** Opens a dialog, which is removed when it closes. @type {(title: string, ...children: HTMLElement[]) => HTMLDialogElement} */
export const popUp = (title, ...children) => {
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-label": title },
    line(h("h2", {}, title), line(button("Close", () => dialog.close(), "quiet"))),
    children,
  );
  dialog.addEventListener("close", () => dialog.remove());
  dismiss();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
};
