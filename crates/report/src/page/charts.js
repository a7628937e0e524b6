// Counts as bars, each part with a pattern of its own and its number in reach of a screen reader.

import { h } from "./dom.js";
import { SIGNS, STATUSES } from "./results.js";
import { grouped } from "./widgets.js";

/** @typedef {import("./dom.js").Drawing} Drawing */
/** @typedef {import("./results.js").Status} Status */
/** @typedef {import("./results.js").Tally} Tally */
/** @typedef {{ status: Status, count: number, name: string }} Slice */

/** @type {Status[]} */
const BAR_ORDER = ["killed", ...STATUSES.filter((status) => status !== "killed")];

/** @type {(status: Status, text?: string) => Drawing} */
export const badge = (status, text = status) =>
  h("span", { class: `badge ${status}` }, h("span", { "aria-hidden": "true" }, SIGNS[status]), ` ${text}`);

/** `share` is how much of the width it takes. @type {(slices: Slice[], share?: number) => Drawing | false} */
export const bar = (slices, share = 1) => {
  const present = slices.filter(({ count }) => count > 0);
  const title = present.map(({ count, name }) => `${grouped(count)} ${name}`).join(", ");
  const pieces = present.map(({ status, count }) => h("span", { class: `fill ${status}`, style: `flex: ${count}` }));
  const properties = { class: "bar", role: "img", "aria-label": title, title, style: `width: ${100 * share}%` };
  return present.length > 0 && h("div", properties, pieces);
};

/** @type {(tally: Tally) => Slice[]} */
const slicesOf = (tally) => BAR_ORDER.map((status) => ({ status, count: tally[status], name: status }));

/** @type {(tally: Tally, share?: number) => Drawing | false} */
export const tallyBar = (tally, share) => bar(slicesOf(tally), share);

/** @type {(entries: { status: Status, name: string }[]) => Drawing} */
export const legend = (entries) => {
  const items = entries.map(({ status, name }) => h("li", {}, h("span", { class: `fill ${status}` }), name));
  return h("ul", { class: "legend" }, items);
};

/** @param {Tally} tally */
export function tallyLegend(tally) {
  const present = slicesOf(tally).filter(({ count }) => count > 0);
  return legend(present.map(({ status, count }) => ({ status, name: `${grouped(count)} ${status}` })));
}

/** A partial score is never in bold. @type {(tally: Tally) => Drawing} */
export const scoreOf = (tally) =>
  tally.caveat ? h("span", { class: "partial", title: tally.caveat }, tally.score) : h("b", {}, tally.score);

/** @type {import("./paging.js").Column<{ tally: Tally }>[]} */
export const TALLY_COLUMNS = [
  { title: "Killed", kind: "number", cell: ({ tally }) => grouped(tally.killed) },
  { title: "Survived", kind: "number", cell: ({ tally }) => grouped(tally.survived) },
  { title: "Uncovered", kind: "number", cell: ({ tally }) => grouped(tally.uncovered) },
  { title: "Score", kind: "number", cell: ({ tally }) => scoreOf(tally) },
];
