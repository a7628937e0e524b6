// What selection has saved and missed over time, as `sievert stats --json` gives it.

import { bar, legend } from "../../../crates/report/src/page/charts.js";
import { table } from "../../../crates/report/src/page/paging.js";
import { callout, card, code, counted, grouped, note } from "../../../crates/report/src/page/widgets.js";

/** @typedef {import("../../../crates/report/src/page/dom.js").Child} Child */

/**
 * @typedef {object} Savings
 * @property {number} runs
 * @property {number} ran
 * @property {number} skipped
 * @property {number} spent_millis
 * @property {number} saved_millis
 * @property {number} own_millis
 * @property {number} net_millis
 * @property {number} shadow_runs
 * @property {number} shadow_saved_millis
 * @property {number} missed
 */
/** @typedef {Savings & { day: string }} DayOfSavings */
/** @typedef {{ test: string, runs: number }} RankedTest */
/** @typedef {{ dependency: string, runs: number, tests: number, setting: string | null }} RankedDependency */
/** @typedef {Savings & { days: DayOfSavings[], missed_tests: RankedTest[], flaky: RankedTest[], dependencies: RankedDependency[] }} Stats */

/**
 * The parts of a day's bar borrow the patterns of mutants' statuses.
 * @type {{ status: import("../../../crates/report/src/page/results.js").Status, name: string, field: keyof Savings }[]}
 */
const TIME_PARTS = [
  { status: "killed", name: "saved", field: "saved_millis" },
  { status: "pending", name: "spent in tests", field: "spent_millis" },
  { status: "survived", name: "spent by Sievert", field: "own_millis" },
];

/** @type {(millis: number) => string} */
const timeOf = (millis) =>
  Math.abs(millis) < 120_000 ? `${(millis / 1000).toFixed(1)} s` : `${grouped(Math.round(millis / 60_000))} min`;

/** @type {(day: Savings) => number} */
const wholeTimeOf = (day) => TIME_PARTS.reduce((sum, { field }) => sum + day[field], 0);

/** The latest day comes first. @type {(days: DayOfSavings[]) => Child} */
const daysTable = (days) => {
  const longest = Math.max(1, ...days.map(wholeTimeOf));
  /** @type {(day: DayOfSavings) => Child} */
  const barOf = (day) => {
    const slices = TIME_PARTS.map(({ status, name, field }) => ({ status, name: `ms ${name}`, count: day[field] }));
    return bar(slices, wholeTimeOf(day) / longest);
  };
  /** @type {import("../../../crates/report/src/page/paging.js").Column<DayOfSavings>[]} */
  const columns = [
    { title: "Day (UTC)", kind: "plain", cell: ({ day }) => day },
    { title: "Time", kind: "chart", cell: barOf },
    { title: "Runs", kind: "number", cell: ({ runs }) => grouped(runs) },
    { title: "Tests run", kind: "number", cell: ({ ran }) => grouped(ran) },
    { title: "Skipped", kind: "number", cell: ({ skipped }) => grouped(skipped) },
    { title: "Net saving", kind: "number", cell: (day) => timeOf(day.net_millis) },
  ];
  return table(columns, [...days].reverse(), { name: "days", size: 14 });
};

/** @type {(title: string, name: string, tests: RankedTest[]) => Child} */
const testsCard = (title, name, tests) => {
  /** @type {import("../../../crates/report/src/page/paging.js").Column<RankedTest>[]} */
  const columns = [
    { title: "Test", kind: "name", cell: ({ test }) => test },
    { title: "Runs", kind: "number", cell: ({ runs }) => grouped(runs) },
  ];
  return tests.length > 0 && card(title, table(columns, tests, { name }));
};

/** @type {import("../../../crates/report/src/page/paging.js").Column<RankedDependency>[]} */
const DEPENDENCY_COLUMNS = [
  { title: "Change", kind: "name", cell: ({ dependency }) => dependency },
  { title: "Tests", kind: "number", cell: ({ tests }) => grouped(tests) },
  { title: "Runs", kind: "number", cell: ({ runs }) => grouped(runs) },
  { title: "To cut it", kind: "name", cell: ({ setting }) => setting && code(setting) },
];

/** @type {(stats: Stats) => Child} */
const shadowOf = ({ shadow_runs, shadow_saved_millis, missed }) =>
  shadow_runs > 0 &&
  callout(
    `In ${counted(shadow_runs, "run")} with `,
    code("--shadow"),
    `, selection would have saved ${timeOf(shadow_saved_millis)} and missed ${counted(missed, "failure")}.`,
  );

/** @type {(stats: Stats) => Child} */
export const savingsCards = (stats) => {
  if (stats.runs === 0) return card("Time saved", note("No run of ", code("sievert test"), " is known yet."));
  return [
    card(
      `${timeOf(stats.net_millis)} saved in ${counted(stats.runs, "run")}`,
      note(`That is ${timeOf(stats.saved_millis)} of tests, less Sievert's own ${timeOf(stats.own_millis)}.`),
      shadowOf(stats),
      legend(TIME_PARTS),
      daysTable(stats.days),
    ),
    testsCard("Failures that selection would have missed", "missed tests", stats.missed_tests),
    testsCard("Flaky tests", "flaky tests", stats.flaky),
    stats.dependencies.length > 0 &&
      card("What has selected most", table(DEPENDENCY_COLUMNS, stats.dependencies, { name: "changes" })),
  ];
};
