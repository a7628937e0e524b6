// The results by operator, and by test.

import { link } from "./address.js";
import { bar, legend, TALLY_COLUMNS, tallyBar, tallyLegend } from "./charts.js";
import { h } from "./dom.js";
import { testName } from "./mutant.js";
import { table } from "./paging.js";
import { card, counted, grouped, note } from "./widgets.js";

/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./results.js").Test} Test */

/** @param {Results} results */
export function operatorsView(results) {
  const operators = results.operators_by_size.map((index) => results.operators[index]);
  const most = operators[0].tally.mutants;
  /** @type {import("./paging.js").Column<Results["operators"][number]>[]} */
  const columns = [
    { title: "Operator", kind: "plain", cell: ({ name }) => link({ view: "mutants", operator: name }, name) },
    { title: "What it does", kind: "plain", cell: ({ summary }) => summary },
    { title: "Mutants", kind: "chart", cell: ({ tally }) => tallyBar(tally, tally.mutants / most) },
    ...TALLY_COLUMNS,
  ];
  return card("Mutants by operator", tallyLegend(results.total), table(columns, operators, { size: 200 }));
}

/** @type {(test: Test) => import("./charts.js").Slice[]} */
const slicesOf = (test) => [
  { status: "killed", count: test.killed, name: "killed" },
  { status: "survived", count: test.survived, name: "passed" },
];

/** @param {Results} results */
function aboutTests({ subsumption }) {
  if (!subsumption) {
    return "A mutant stops at its first kill, so a test gets credit only for what it met. Research mode runs every pair.";
  }
  const minimal = counted(subsumption.minimal_tests.length, "test");
  const redundant = counted(subsumption.redundant_tests.length, "redundant test");
  return `A minimal set of ${minimal} gives the same score as all. Of ${redundant}, any one can go without the loss of a kill.`;
}

/** @param {Results} results */
export function testsView(results) {
  const tests = results.tests_by_kills.map((index) => results.tests[index]);
  if (tests.length === 0) return card("Kills by test", note("This test session has no tests yet."));
  const most = tests.reduce((most, test) => Math.max(most, test.killed + test.survived), 1);
  const minimal = new Set(results.subsumption?.minimal_tests);
  const redundant = new Set(results.subsumption?.redundant_tests);
  /** A test can be in the minimal set and redundant too, if another could take its place. @param {Test} test */
  const remarks = ({ name, standing }) => {
    const all = [
      standing !== "usable" && standing,
      minimal.has(name) && "in the minimal set",
      redundant.has(name) && "redundant",
    ];
    return all.filter(Boolean).join(", ");
  };
  /** @type {import("./paging.js").Column<Test>[]} */
  const columns = [
    { title: "Test", kind: "name", cell: (test) => h("span", { class: "test" }, testName(test)) },
    {
      title: "Mutants that it ran",
      kind: "chart",
      cell: (test) => bar(slicesOf(test), (test.killed + test.survived) / most),
    },
    { title: "Killed", kind: "number", cell: (test) => grouped(test.killed) },
    { title: "Passed", kind: "number", cell: (test) => grouped(test.survived) },
    { title: "Avoided", kind: "number", cell: (test) => grouped(test.avoided) },
    { title: "Not run", kind: "number", cell: (test) => grouped(test.not_run) },
    { title: "Note", kind: "plain", cell: remarks },
  ];
  return card(
    "Kills by test",
    note(aboutTests(results), " A test avoids a mutant if it never reaches it, or if it never differs there."),
    legend(slicesOf(tests[0])),
    table(columns, tests, { size: 200 }),
  );
}
