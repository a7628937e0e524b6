// Test selection: what would run, and why.

import { badge } from "../../../crates/report/src/page/charts.js";
import { h } from "../../../crates/report/src/page/dom.js";
import { table } from "../../../crates/report/src/page/paging.js";
import { button, card, code, counted, grouped, note, row } from "../../../crates/report/src/page/widgets.js";
import { perform } from "./actions.js";
import { draft, outcomeIn } from "./drafts.js";
import { form, submitButton, textField } from "./forms.js";
import { project } from "./project.js";
import { savingsCards } from "./savings.js";
import { screen } from "./status.js";

/** @typedef {import("../../../crates/report/src/page/dom.js").Child} Child */
/** @typedef {{ test: string, selected: boolean, reason: string, module?: string, methods?: string[] }} Decision */

/** @type {import("../../../crates/report/src/page/paging.js").Column<Decision>[]} */
const COLUMNS = [
  {
    title: "Next time",
    kind: "plain",
    cell: ({ selected }) => (selected ? badge("uncovered", "runs") : badge("inactive", "skipped")),
  },
  {
    title: "Test",
    kind: "name",
    cell: ({ test, module }) => [test, module && [" ", h("span", { class: "aside" }, module)]],
  },
  {
    title: "Why",
    kind: "name",
    cell: ({ reason, methods }) => [reason, methods && `; only ${counted(methods.length, "method")}`],
  },
];

function analyse() {
  const words = draft("selection.command", "");
  const about = `Analysed at ${new Date().toLocaleTimeString()}${words.trim() && `, for ${words}`}.`;
  const sequel = { keepsOutputIn: "selection.outcome", about, showsOwnFailure: true };
  perform({ title: "Building and analysing", args: ["affected", "--json"], words, sequel });
}

/** @type {(outcome: import("./drafts.js").Outcome) => Child} */
const result = ({ about, stdout, failure }) => {
  if (failure)
    return card(
      "The analysis failed",
      note(about),
      screen("What the build printed", failure.join("\n"), { class: "screen tall" }),
    );
  const lines = stdout.split("\n").filter(Boolean);
  /** @type {Decision[]} */
  const decisions = lines.map((line) => JSON.parse(line));
  const running = decisions.filter(({ selected }) => selected);
  const skipped = decisions.filter(({ selected }) => !selected);
  const title = `${grouped(running.length)} of ${counted(decisions.length, "test")} would run`;
  return card(title, note(about), table(COLUMNS, [...running, ...skipped]));
};

/** The share may be slow, so it is read only when the user asks. */
function readShare() {
  const sequel = { keepsOutputIn: "selection.stats", about: `Read at ${new Date().toLocaleTimeString()}.` };
  perform({ title: "Reading the share", args: ["stats", "--json"], sequel });
}

/** @type {() => Child} */
const savings = () => {
  const { stats, has_share } = project();
  const shared = has_share && outcomeIn("selection.stats");
  return [
    has_share &&
      card(
        "The team's runs",
        note(shared ? `The figures below include the share's. ${shared.about}` : "The figures below are this store's."),
        row(button("Read the share", readShare)),
      ),
    savingsCards(shared ? JSON.parse(shared.stdout) : stats),
  ];
};

/** @type {() => Child} */
export const selectionView = () => {
  const hint = ["If empty: Sievert finds one. For example ", code("mvn verify")];
  const outcome = outcomeIn("selection.outcome");
  return [
    card(
      "Which tests must run",
      note("This builds the project, and runs no test."),
      form(
        analyse,
        row(textField("Test command", "selection.command", { hint })),
        row(submitButton("Analyse", { class: "primary" })),
      ),
    ),
    outcome && result(outcome),
    savings(),
  ];
};
