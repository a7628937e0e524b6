// The forms for a new test session and for the settings of one, with what Sievert proposes for them.

import { amend, goTo } from "../../../crates/report/src/page/address.js";
import { h } from "../../../crates/report/src/page/dom.js";
import { button, card, code, note, row } from "../../../crates/report/src/page/widgets.js";
import { act, carryOut } from "./actions.js";
import { clearDrafts, draft, setDrafts } from "./drafts.js";
import { checkField, focusDraft, form, submitButton, textField } from "./forms.js";
import { project, shownSession } from "./project.js";
import { flags, quoted } from "./server.js";
import { announceFailure } from "./status.js";

/** @typedef {import("../../../crates/report/src/page/dom.js").Child} Child */
/** @typedef {{ sources: string, build: string, program: string, test: string, research: boolean }} Fields */
/** @typedef {{ question: string, build: string | null, program: string | null }} Proposal */

/**
 * `prefix` begins the names of the form's drafts, and `initial` is what its fields hold at first.
 * @typedef {{ prefix: string, session: string, initial: Fields }} SettingsForm
 */

/** @type {Fields} */
const BLANK = { sources: "", build: "", program: "", test: "", research: false };
const NAME = "new.name";
const REMEDY = "correct the project, or the test session’s settings under Sessions";

/** @type {(settings: import("./project.js").Settings) => Fields} */
const fieldsOf = ({ sources, build, program, test, research }) => ({
  sources: sources.map(quoted).join(" "),
  build: build ?? "",
  program: program ?? "",
  test: test.join(" && "),
  research,
});

function freeName() {
  const taken = new Set(project().sessions.map(({ name }) => name));
  let name = "lab";
  for (let number = 2; taken.has(name); number += 1) name = `lab-${number}`;
  return name;
}

/** @type {() => SettingsForm} */
const newForm = () => ({ prefix: "new.", session: draft(NAME, freeName()).trim(), initial: BLANK });

/** @type {() => SettingsForm} */
const editForm = () => {
  const { session, settings } = project();
  return { prefix: `edit.${session}/`, session, initial: fieldsOf(settings) };
};

/** The fields that the user has changed, as arguments of `sievert session edit`. @param {SettingsForm} settingsForm */
function changesIn({ prefix, initial }) {
  /** @type {Record<string, string | boolean>} */
  const changed = {};
  for (const [name, before] of Object.entries(initial)) {
    const typed = draft(prefix + name, before);
    const now = typeof typed === "string" ? typed.trim() : typed;
    if (now !== before) changed[name] = now;
  }
  const { sources, ...others } = changed;
  const emptied = Object.keys(changed).filter((name) => !changed[name]);
  return { args: flags({ ...others, unset: emptied.join(",") }), words: String(sources ?? "") };
}

/**
 * Asks Sievert whether these settings are enough. If they are not, its proposal goes into the form.
 * @param {SettingsForm} settingsForm
 * @param {{ session: string, args: string[], words: string }} settings
 * @returns {Promise<"enough" | "lacking" | "failed">}
 */
async function check({ prefix }, { session, args, words }) {
  const order = { title: "Checking the settings", args: ["session", "propose", ...args], words, session };
  const state = await carryOut({ ...order, sequel: { keepsOutputIn: `${prefix}answer`, remedy: REMEDY } });
  if (!state) return "failed";
  /** @type {Proposal | null} */
  const proposal = JSON.parse(state.stdout);
  if (!proposal) return "enough";
  if (proposal.build) setDrafts({ [`${prefix}build`]: proposal.build });
  if (proposal.program) setDrafts({ [`${prefix}program`]: proposal.program });
  return "lacking";
}

/** @type {(settingsForm: SettingsForm, verb: string) => Child} */
const question = ({ prefix }, verb) => {
  /** @type {Proposal | null} */
  const proposal = JSON.parse(
    draft(`${prefix}answer`, /** @type {{ stdout: string } | null} */ (null))?.stdout ?? "null",
  );
  const next = proposal?.program && ` Check the fields, and choose ${verb}.`;
  return h("div", { role: "status" }, proposal && h("p", { class: "callout" }, proposal.question, next));
};

/** Whether the shown test session can make and run mutants. If not, this leads to the form that asks for the rest. */
export async function ensureSetUp() {
  const { session, tests } = project();
  if (tests > 0) return true;
  const exists = shownSession() !== undefined;
  const answer = await check(exists ? editForm() : newForm(), { session, args: [], words: "" });
  if (answer === "lacking") goTo({ view: "sessions", edit: exists ? "yes" : "" });
  return answer === "enough";
}

/** @type {(settingsForm: SettingsForm) => Child} */
const fields = ({ prefix, initial }) => {
  const inherited = fieldsOf(project().project_settings);
  /** @type {(label: string, name: "sources" | "build" | "program" | "test", hint: Child) => Child} */
  const setting = (label, name, hint) => {
    const fromFile = inherited[name] && ["If empty: ", code(inherited[name]), ", from sievert.toml"];
    return textField(label, prefix + name, { initial: initial[name], hint: fromFile || hint });
  };
  return [
    row(
      setting("Sources", "sources", "Files or folders. If empty: all that is compiled"),
      setting("Build command", "build", "If empty: Sievert finds one, or proposes one"),
    ),
    row(
      setting("Program", "program", ["What cases run, for example ", code("./prog")]),
      setting("Test command", "test", ["For tests that the build does not list, for example ", code("sh check.sh")]),
    ),
    row(checkField("Research mode: run every mutant on every test", `${prefix}research`, initial.research)),
  ];
};

function create() {
  const settingsForm = newForm();
  const { session, prefix } = settingsForm;
  if (project().sessions.some(({ name }) => name === session)) {
    announceFailure(`The test session \`${session}\` exists already. Choose another name.`);
    focusDraft(NAME);
    return;
  }
  const { args, words } = changesIn(settingsForm);
  const title = "Creating the test session";
  act(title, async () => {
    if ((await check(settingsForm, { session, args, words })) !== "enough") return;
    const sequel = { clears: prefix, switches: true, remedy: REMEDY };
    await carryOut({ title, args: ["session", "new", ...args], words: `${quoted(session)} ${words}`, sequel });
  });
}

export function newSessionCard() {
  const settingsForm = newForm();
  return card(
    "New test session",
    note("A name may be enough. Sievert builds the project, and asks for whatever it cannot find."),
    form(
      create,
      row(textField("Name", NAME, { initial: freeName(), required: true })),
      fields(settingsForm),
      question(settingsForm, "Create"),
      row(submitButton("Create", { class: "primary" })),
    ),
  );
}

function saveSettings() {
  const settingsForm = editForm();
  const { session, prefix } = settingsForm;
  const { args, words } = changesIn(settingsForm);
  const title = "Changing the settings";
  act(title, async () => {
    if ((await check(settingsForm, { session, args, words })) !== "enough") return;
    const state = await carryOut({
      title,
      args: ["session", "edit", ...args],
      words,
      sequel: { clears: prefix, remedy: REMEDY },
    });
    if (state) amend({ edit: "" });
  });
}

export function settingsCard() {
  const settingsForm = editForm();
  const discard = () => {
    clearDrafts(settingsForm.prefix);
    amend({ edit: "" });
  };
  return card(
    `Settings of ${settingsForm.session}`,
    note("It keeps its cases, mutants and marks. With another build, program or test, the mutants must run again."),
    form(
      saveSettings,
      fields(settingsForm),
      question(settingsForm, "Apply"),
      row(submitButton("Apply", { class: "primary" }), button("Discard the changes", discard)),
    ),
  );
}

export function editSettings() {
  amend({ edit: "yes" });
  focusDraft(`${editForm().prefix}sources`);
}
