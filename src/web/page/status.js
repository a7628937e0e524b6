// The bar at the bottom: the action that is under way, or how the last one ended.

import { draw, h, part, redraw } from "../../../crates/report/src/page/dom.js";
import { message } from "../../../crates/report/src/page/mutant.js";
import { button, grouped } from "../../../crates/report/src/page/widgets.js";

/** @typedef {{ title: string, lines: string[], hasFailed: boolean }} Notice */
/** @typedef {{ text: string, progress?: [done: number, total: number] | null, cancel?: () => unknown, hasDialog?: boolean }} Activity */

export const status = {
  /** No other action starts while there is one. @type {Activity | null} */
  activity: null,
  /** @type {Notice | null} */
  notice: null,
  /** Why the page cannot follow the project, if it cannot. */
  problem: "",
};

/** @type {(title: string, lines?: string[]) => void} */
export const announce = (title, lines = []) => {
  status.notice = { title, lines, hasFailed: false };
  redraw();
};

/** @type {(title: string, lines?: string[]) => void} */
export const announceFailure = (title, lines = []) => {
  status.notice = { title, lines, hasFailed: true };
  redraw();
};

export function dismiss() {
  status.notice = null;
  redraw();
}

/** Text from a program. It takes the focus, so that keys can scroll it. @type {(label: string, text: string, more?: import("../../../crates/report/src/page/dom.js").Properties) => import("../../../crates/report/src/page/dom.js").Drawing} */
export const screen = (label, text, more = {}) =>
  h("pre", { class: "screen", tabindex: 0, role: "group", "aria-label": label, ...more }, text);

/** @param {Activity} activity */
function activityBar({ text, progress, cancel }) {
  const [done, total] = progress ?? [];
  const count = progress ? `: ${grouped(progress[0])} of ${grouped(progress[1])}` : "";
  return h(
    "div",
    { class: "notice", "aria-busy": "true" },
    h(
      "div",
      { class: "title" },
      h("b", {}, text + count),
      button("Cancel", () => cancel?.()),
    ),
    // A bar that has had a value cannot go back to having none, so the two kinds are two elements.
    progress
      ? h("progress", { key: "known", "aria-label": text, max: total || 1, value: done })
      : h("progress", { key: "unknown", "aria-label": text }),
  );
}

/** @type {(notice: Notice, close?: () => void) => import("../../../crates/report/src/page/dom.js").Drawing} */
const noticeBar = ({ title, lines, hasFailed }, close) =>
  h(
    "div",
    { key: title, class: `notice ${hasFailed ? "failed" : ""}` },
    h("div", { class: "title" }, h("b", {}, message(title)), close && button("Close", close, { class: "quiet" })),
    lines.length > 0 && screen("Details", lines.join("\n")),
  );

export function drawStatus() {
  const { activity, notice, problem } = status;
  const stale = { title: "This page may be out of date", lines: [problem], hasFailed: true };
  const bar = part("notices");
  draw(bar, [
    h("div", { role: "alert" }, problem && noticeBar(stale)),
    activity && !activity.hasDialog && activityBar(activity),
    h("div", { role: "status" }, !activity && notice && noticeBar(notice, dismiss)),
  ]);
  makeRoom();
}

/** Ends the page above the bar, and moves it if the bar would cover what has the focus. */
function makeRoom() {
  const bar = part("notices");
  const { style } = document.documentElement;
  const earlier = Number.parseInt(style.getPropertyValue("--notices"), 10) || 0;
  const height = bar.offsetHeight;
  if (height === earlier) return;
  style.setProperty("--notices", `${height}px`);
  const focused = document.activeElement;
  if (!focused?.matches("main *")) return;
  const box = focused.getBoundingClientRect();
  const wasInSight = box.top < innerHeight - earlier;
  if (wasInSight && box.bottom > innerHeight - height)
    (focused.closest("form") ?? focused).scrollIntoView({ block: "nearest" });
}

addEventListener("resize", makeRoom);
