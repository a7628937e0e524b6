// Generates mutants by operator and percentage, and chooses the active ones.

import { h } from "../../../crates/report/src/page/dom.js";
import { table } from "../../../crates/report/src/page/paging.js";
import { button, card, code, counted, field, grouped, note, row } from "../../../crates/report/src/page/widgets.js";
import { act, carryOut, perform } from "./actions.js";
import { draft, outcomeIn, setDrafts } from "./drafts.js";
import { actionButton, boundTo, form, submitButton, textField } from "./forms.js";
import { project } from "./project.js";
import { flags } from "./server.js";
import { ensureSetUp } from "./settings.js";
import { announceFailure } from "./status.js";

/** @typedef {import("../../../crates/report/src/page/dom.js").Child} Child */
/** @typedef {import("./project.js").Operator} Operator */

const PERCENT_BOX = { type: "number", min: 0, max: 100, step: "any" };

/** @type {(operator: Operator) => string} */
const draftOf = ({ name }) => `percent.${name}`;

/** @type {(operator: Operator) => string} */
const initialOf = (operator) => (operator.default ? "100" : "0");

/** @type {(operator: Operator) => number} */
const percentOf = (operator) => Number(draft(draftOf(operator), initialOf(operator)));

/** @type {(operators: Operator[], percent: (operator: Operator) => string) => void} */
const setPercentages = (operators, percent) =>
  setDrafts(Object.fromEntries(operators.map((operator) => [draftOf(operator), percent(operator)])));

/** The percentages as `--operators` takes them. */
function wantedOperators() {
  const { operators } = project();
  if (operators.every((operator) => percentOf(operator) === Number(initialOf(operator)))) return "default";
  const chosen = operators.filter((operator) => percentOf(operator) > 0);
  return chosen.map((operator) => `${operator.name}=${percentOf(operator)}`).join(",");
}

/** Counts hold for one test session and one choice of percentages. */
const countsAbout = () => `${project().session}: ${wantedOperators()}`;

/** @type {(title: string, more: string[], sequel?: import("./server.js").Sequel) => void} */
const generate = (title, more, sequel) => {
  const operators = wantedOperators();
  if (!operators) {
    announceFailure("Give at least one operator a percentage over 0.");
    return;
  }
  act(title, async () => {
    const args = ["mutant", "generate", `--operators=${operators}`, ...more];
    if (await ensureSetUp()) await carryOut({ title, args, sequel });
  });
};

/** Sets the percentages of a whole class at once. */
function classSetters() {
  const { operators } = project();
  const classes = [...new Set(operators.map((operator) => operator.class))];
  const setters = classes.map((name) => {
    const members = operators.filter((operator) => operator.class === name);
    const set = () => setPercentages(members, () => draft("class-percent", "100"));
    return button(name, set, { "aria-label": `Set for the class ${name}` });
  });
  return row(
    field("Set this percentage", h("input", { ...PERCENT_BOX, ...boundTo("class-percent", "100") })),
    h("span", { class: "check faint" }, "for the class"),
    setters,
    button("Clear", () => setPercentages(operators, () => "0"), { class: "quiet" }),
    button("Default set", () => setPercentages(operators, initialOf), { class: "quiet" }),
  );
}

/** @type {(counts: Record<string, number> | null) => Child} */
const operatorTable = (counts) => {
  const present = new Map(project().results.operators.map(({ name, tally }) => [name, grouped(tally.mutants)]));
  /** @type {(operator: Operator) => Child} */
  const percentBox = (operator) => {
    const binding = boundTo(draftOf(operator), initialOf(operator));
    return h("input", { ...PERCENT_BOX, ...binding, "aria-label": `Percentage of ${operator.name}` });
  };
  /** @type {import("../../../crates/report/src/page/paging.js").Column<Operator>[]} */
  const columns = [
    { title: "Operator", kind: "plain", cell: ({ name }) => h("b", {}, name) },
    { title: "Class", kind: "plain", cell: (operator) => operator.class },
    { title: "What it does", kind: "name", cell: ({ summary }) => summary },
    { title: "Percent", kind: "number", cell: percentBox },
    { title: "Would make", kind: "number", cell: ({ name }) => counts?.[name] && grouped(counts[name]) },
    { title: "Has", kind: "number", cell: ({ name }) => present.get(name) },
  ];
  return table(columns, project().operators, { size: 200 });
};

function generatorCard() {
  const outcome = outcomeIn("counts");
  /** @type {Record<string, number> | null} */
  const counts = outcome?.about === countsAbout() ? JSON.parse(outcome.stdout) : null;
  const total = Object.values(counts ?? {}).reduce((sum, count) => sum + count, 0);
  const count = () => generate("Counting", ["--dry-run", "--json"], { keepsOutputIn: "counts", about: countsAbout() });
  return card(
    "Generate mutants",
    note("Give each operator a percentage. Mutants that the test session has already stay as they are."),
    classSetters(),
    form(
      () => generate("Generating", []),
      row(
        submitButton("Generate", { class: "primary" }),
        actionButton("Count", count),
        h("b", { class: "check", role: "status" }, counts && `These percentages make ${counted(total, "mutant")}.`),
      ),
      operatorTable(counts),
    ),
  );
}

function subsetCard() {
  const select = () => {
    const filter = flags({
      operators: draft("subset.operators", ""),
      function: draft("subset.function", ""),
      line: draft("subset.lines", ""),
      percent: draft("subset.percent", ""),
    });
    perform({ title: "Selecting", args: ["mutant", "select", ...filter] });
  };
  return card(
    "Choose the active mutants",
    note("Only active mutants are run and scored. With every box empty, all become active."),
    form(
      select,
      row(
        textField("Operators", "subset.operators", { hint: ["For example ", code("ORRN=50,statement")] }),
        textField("Function", "subset.function"),
        textField("Lines", "subset.lines", { hint: ["For example ", code("10-30")] }),
        field("Percent", h("input", { ...PERCENT_BOX, ...boundTo("subset.percent") })),
      ),
      row(submitButton("Make active")),
    ),
  );
}

function equivalentsCard() {
  const detect = () => perform({ title: "Comparing compiled code", args: ["mutant", "equivalent", "--detect"] });
  return card(
    "Equivalent mutants",
    note("A mutant that compiles to the original’s code cannot be killed, and leaves the score."),
    row(actionButton("Detect equivalent mutants", detect)),
  );
}

/** @type {() => Child} */
export const generateView = () => [
  project().results.mutants.length > 0 && h("div", { class: "pair" }, subsetCard(), equivalentsCard()),
  generatorCard(),
];
