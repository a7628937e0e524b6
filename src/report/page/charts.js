// Counts as bars, each part with a pattern of its own and its number in reach of a screen reader.

import { card, grouped, h, link, note, table } from "./dom.js";
import { SIGNS, STATUSES } from "./results.js";

/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./results.js").Status} Status */
/** @typedef {import("./results.js").Tally} Tally */

/** @type {(status: Status, text?: string) => HTMLElement} */
export const badge = (status, text = status) =>
  h("span", { className: `badge ${status}` }, h("span", { "aria-hidden": true }, SIGNS[status]), ` ${text}`);

/** @type {(parts: [kind: string, count: number, name?: string][], share?: number) => HTMLElement} */
const bar = (parts, share = 1) => {
  const present = parts.filter(([, count]) => count > 0);
  const title = present.map(([kind, count, name]) => `${grouped(count)} ${name ?? kind}`).join(", ");
  const pieces = present.map(([kind, count]) => h("span", { className: `fill ${kind}`, style: `flex: ${count}` }));
  return h(
    "div",
    { className: "bar", role: "img", "aria-label": title, title, style: `width: ${100 * share}%` },
    pieces,
  );
};

/** @type {Status[]} */
const BAR_ORDER = ["killed", ...STATUSES.filter((status) => status !== "killed")];

/** @type {(tally: Tally, share?: number) => HTMLElement} */
export const tallyBar = (tally, share) =>
  bar(
    BAR_ORDER.map((status) => [status, tally[status]]),
    share,
  );

/** @type {(kinds: string[][]) => HTMLElement} */
export const legend = (kinds) =>
  h(
    "ul",
    { className: "legend" },
    kinds.map(([kind, text]) => h("li", {}, h("span", { className: `fill ${kind}` }), text ?? kind)),
  );

/** @type {(tally: Tally) => HTMLElement} */
export const tallyLegend = (tally) =>
  legend(
    BAR_ORDER.filter((status) => tally[status] > 0).map((status) => [status, `${grouped(tally[status])} ${status}`]),
  );

export const TALLY_HEADINGS = [">Killed", ">Survived", ">Uncovered", ">Score"];

/** @type {(tally: Tally) => (string | HTMLElement)[]} */
export const tallyCells = (tally) => [
  ...[tally.killed, tally.survived, tally.uncovered].map(grouped),
  h("b", {}, tally.score),
];

/** @param {Results} results */
export function operatorsView(results) {
  const operators = [...results.operators].sort((a, b) => b.tally.mutants - a.tally.mutants);
  const rows = table(
    ["Operator", "What it does", "Mutants", ...TALLY_HEADINGS],
    operators,
    ({ name, summary, tally }) => [
      link({ view: "mutants", operator: name }, name),
      summary,
      tallyBar(tally, tally.mutants / operators[0].tally.mutants),
      ...tallyCells(tally),
    ],
  );
  return [card("Mutants by operator", tallyLegend(results.total), rows)];
}

/** @param {Results} results */
export function testsView(results) {
  const found = results.subsumption;
  const [minimal, redundant] = [new Set(found?.minimal_tests), new Set(found?.redundant_tests)];
  const tests = [...results.tests].sort((a, b) => b.killed - a.killed);
  const most = tests.reduce((most, test) => Math.max(most, test.killed + test.survived), 1);
  const rows = table(
    ["Test", "Mutants that it ran", ">Killed", ">Passed", ">Avoided", ">Not run", "Note"],
    tests,
    (test) => [
      [test.name, test.arguments && h("code", { className: "aside" }, test.arguments)],
      bar(
        [
          ["killed", test.killed],
          ["survived", test.survived, "passed"],
        ],
        (test.killed + test.survived) / most,
      ),
      ...[test.killed, test.survived, test.avoided, test.not_run].map(grouped),
      (test.standing !== "usable" && test.standing) ||
        (minimal.has(test.name) && "in the minimal set") ||
        (redundant.has(test.name) && "redundant"),
    ],
  );
  const about = found
    ? `${grouped(minimal.size)} of these tests give the same score as all. Any one redundant test can go without the loss of a kill.`
    : "A mutant stops at its first kill, so a test gets credit only for what it met. Research mode runs every pair.";
  return [card("Kills by test", note(about), legend([["killed"], ["survived", "passed"]]), rows)];
}
