// Adds, records, imports and manages cases.

import { link } from "../../../crates/report/src/page/address.js";
import { h } from "../../../crates/report/src/page/dom.js";
import { table } from "../../../crates/report/src/page/paging.js";
import { callout, card, code, counted, field, note, row } from "../../../crates/report/src/page/widgets.js";
import { act, carryOut, perform } from "./actions.js";
import { behaviour, inputFields, stream, typedInput } from "./behaviour.js";
import { openDialog } from "./dialog.js";
import { clearDrafts, draft } from "./drafts.js";
import { actionButton, boundTo, confirmThen, form, menuField, submitButton, textField } from "./forms.js";
import { project, shownSession } from "./project.js";
import { flags } from "./server.js";

/** @typedef {import("../../../crates/report/src/page/dom.js").Child} Child */
/** @typedef {import("../../../crates/report/src/page/results.js").CaseSummary} CaseSummary */
/** @typedef {import("./project.js").CaseRow} CaseRow */
/** @typedef {import("./behaviour.js").Behaviour & { command_line: string, stdin: string, label: string, refused: string | null }} Case */

const FORMATS = [
  ["lines", "one case a line"],
  ["ascii", "numbered files"],
  ["poke", "POKE-TOOL folder"],
  ["proteum", "Proteum .TCS"],
  ["session", "test session"],
];
const SEARCH_SECONDS = "20";

/** A score that is final before a change to the cases is made final again after it. */
function hasFinalScore() {
  const { total } = project().results;
  return total.pending === 0 && total.killed + total.survived + total.uncovered > 0;
}

function addCard() {
  const label = () => flags({ label: draft("add.label", "") });
  const sequel = () => ({ clears: "add.", reruns: hasFinalScore() });
  const add = () => {
    const args = ["case", "add", "--stdin=-", ...label()];
    perform({ title: "Adding the case", args, ...typedInput("add."), sequel: sequel() });
  };
  const record = () => {
    const { words } = typedInput("add.");
    const args = ["case", "record", ...label(), ...flags({ "no-args": !words.trim() })];
    perform({ title: "Recording the case", args, words, terminal: true, sequel: { reruns: hasFinalScore() } });
  };
  return card(
    "Add a case",
    form(
      add,
      inputFields("add."),
      row(textField("Label", "add.label")),
      row(submitButton("Add", { class: "primary" }), actionButton("Talk to the program", record)),
    ),
  );
}

function importCard() {
  const format = draft("import.format", "lines");
  const submit = () => {
    const prefixes = { "stdin-prefix": draft("import.stdin", ""), "args-prefix": draft("import.args", "") };
    const options = flags(format === "ascii" ? { format, ...prefixes } : { format });
    const args = ["case", "import", ...options, "--", draft("import.path", "")];
    perform({ title: "Importing", args, sequel: { clears: "import.path", reruns: hasFinalScore() } });
  };
  const path = format === "session" ? "Test session, or its exported file" : "Path from the project’s root";
  const prefixes = row(
    textField("Input files begin", "import.stdin", { hint: ["For example ", code("in"), ", for in1, in2…"] }),
    textField("Argument files begin", "import.args", { hint: ["For example ", code("param")] }),
  );
  return card(
    "Import cases",
    form(
      submit,
      row(textField(path, "import.path", { required: true }), menuField("Format", "import.format", FORMATS, format)),
      format === "ascii" && prefixes,
      row(submitButton("Import")),
    ),
  );
}

function searchCard() {
  const submit = () =>
    perform({ title: "Searching", args: ["case", "suggest", `--seconds=${draft("suggest.seconds", SEARCH_SECONDS)}`] });
  const seconds = h("input", { type: "number", min: 1, required: true, ...boundTo("suggest.seconds", SEARCH_SECONDS) });
  return card(
    "Search for cases",
    note("It varies the cases to kill live mutants. What it finds stays disabled until you have checked it."),
    form(submit, row(field("Seconds", seconds), submitButton("Suggest cases"))),
  );
}

/** @param {CaseRow} listed */
function view({ number }) {
  const title = "Reading the case";
  act(title, async () => {
    const args = ["case", "list", "--json", String(number)];
    const state = await carryOut({ title, args, sequel: { keepsOutputIn: "viewed-case" } });
    clearDrafts("viewed-case");
    if (!state) return;
    /** @type {Case} */
    const whole = JSON.parse(state.stdout);
    const content = () => [
      whole.label && note(whole.label),
      stream("Arguments", whole.command_line),
      stream("Standard input", whole.stdin),
      whole.refused ? note(`Refused: ${whole.refused}`) : behaviour("Output", whole),
    ];
    openDialog({ title: `Case ${number}`, content });
  });
}

/** @param {CaseRow} listed */
function actionsOn(listed) {
  const { number } = listed;
  /** @type {(title: string, command: string) => Promise<void>} */
  const change = (title, command) => {
    const leavesACase =
      command === "enable" || project().cases.some((other) => other !== listed && other.standing === "usable");
    return perform({
      title,
      args: ["case", command, String(number)],
      sequel: { reruns: leavesACase && hasFinalScore() },
    });
  };
  const remove = () => {
    const text = listed.from_file
      ? "It comes back if the cases file changes and still has its line."
      : "It goes for good. A disabled case kills nothing either, and can be enabled again.";
    confirmThen({ title: `Delete case ${number}?`, text, verb: "Delete" }, () => change("Deleting the case", "delete"));
  };
  /** @type {(verb: string, action: () => unknown) => Child} */
  const quiet = (verb, action) =>
    actionButton(verb, action, { class: "quiet", "aria-label": `${verb} case ${number}` });
  return [
    quiet("View", () => view(listed)),
    listed.standing === "disabled"
      ? quiet("Enable", () => change("Enabling the case", "enable"))
      : quiet("Disable", () => change("Disabling the case", "disable")),
    quiet("Delete", remove),
  ];
}

/** @type {(text: string) => Child} */
const brief = (text) => text && code(text);

/** @type {import("../../../crates/report/src/page/paging.js").Column<CaseSummary>[]} */
const INPUT_COLUMNS = [
  { title: "Arguments", cell: (listed) => brief(listed.arguments) },
  { title: "Input", cell: ({ input }) => brief(input) },
];

/** @type {import("../../../crates/report/src/page/paging.js").Column<CaseRow>[]} */
const COLUMNS = [
  { title: "Case", kind: "number", cell: ({ number }) => number },
  { title: "State", kind: "plain", cell: ({ standing }) => (standing === "usable" ? "enabled" : standing) },
  ...INPUT_COLUMNS,
  { title: "Output", cell: ({ output }) => brief(output) },
  { title: "Label", cell: ({ label }) => label },
  { title: "Actions", kind: "actions", cell: actionsOn },
];

/** The lines of the cases file become cases when the project is next built. */
function unreadCard() {
  const { unread_cases: unread, settings } = project();
  if (unread.Err) return callout(unread.Err);
  if (!unread.Ok?.length) return null;
  return card(
    `${counted(unread.Ok.length, "case")} of ${settings.cases}`,
    note("They get their numbers and their output when you run mutants or add a case."),
    table(INPUT_COLUMNS, unread.Ok, { name: "unread", size: 25 }),
  );
}

function noProgram() {
  const remedy = shownSession()
    ? link({ view: "sessions", edit: "yes" }, "Give this test session a program")
    : link({ view: "sessions" }, "Create a test session with a program");
  return card("Cases need a program", note("A case is an input for a program, and none is named. ", remedy, "."));
}

/** @type {() => Child} */
export const casesView = () => {
  const { cases, settings, unread_cases: unread } = project();
  const forms = () => h("div", { class: "pair" }, addCard(), h("div", {}, importCard(), searchCard()));
  const hasNone = cases.length === 0 && !unread.Ok?.length && !unread.Err;
  return [
    settings.program ? forms() : noProgram(),
    settings.program && hasNone && card("Cases", note("There are none yet.")),
    cases.length > 0 &&
      card(counted(cases.length, "case"), table(COLUMNS, cases, { size: 25, key: ({ number }) => number })),
    unreadCard(),
  ];
};
