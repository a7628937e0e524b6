// Switches and deletes test sessions, and saves and restores their checkpoints.

import { parameter } from "../../../crates/report/src/page/address.js";
import { h } from "../../../crates/report/src/page/dom.js";
import { table } from "../../../crates/report/src/page/paging.js";
import { button, card, code, counted, grouped, note, row } from "../../../crates/report/src/page/widgets.js";
import { perform } from "./actions.js";
import { draft } from "./drafts.js";
import { actionButton, confirmThen, form, menuField, submitButton, textField } from "./forms.js";
import { project, shownSession } from "./project.js";
import { editSettings, newSessionCard, settingsCard } from "./settings.js";

/** @typedef {import("./project.js").SessionRow} SessionRow */

/** The checkpoint that holds what the latest restore has put aside. */
const UNDO = "undo";
const FIRST_CHECKPOINT = "saved";

/** @param {SessionRow} session */
function remove({ name, cases, mutants }) {
  const text = `Its ${counted(cases, "case")}, its ${counted(mutants, "mutant")} and its checkpoints go for good.`;
  confirmThen({ title: `Delete the test session “${name}”?`, text, verb: "Delete" }, () =>
    perform({ title: "Deleting", args: ["session", "delete", "--", name] }),
  );
}

/** @param {SessionRow} session */
function actionsOn(session) {
  const { name } = session;
  const use = () => perform({ title: "Switching", args: ["session", "use", "--", name], sequel: { switches: true } });
  return [
    name === project().session
      ? button("Edit", editSettings, { class: "quiet", "aria-label": `Edit ${name}` })
      : actionButton("Switch", use, { class: "quiet", "aria-label": `Switch to ${name}` }),
    actionButton("Delete", () => remove(session), { class: "quiet", "aria-label": `Delete ${name}` }),
  ];
}

/** @param {SessionRow} session */
function nameOf({ name }) {
  return name === project().session ? [h("b", {}, name), " ", h("span", { class: "aside" }, "current")] : name;
}

/** @type {import("../../../crates/report/src/page/paging.js").Column<SessionRow>[]} */
const COLUMNS = [
  { title: "Name", kind: "name", cell: nameOf },
  { title: "Mode", cell: ({ research }) => (research ? "research" : "normal") },
  { title: "Sources", cell: ({ sources }) => sources.join(" ") || "all" },
  { title: "Cases", kind: "number", cell: ({ cases }) => grouped(cases) },
  { title: "Mutants", kind: "number", cell: ({ mutants }) => grouped(mutants) },
  { title: "Score", kind: "number", cell: ({ score }) => score },
  { title: "Actions", kind: "actions", cell: actionsOn },
];

/** @param {SessionRow} session */
function saveForm({ checkpoints }) {
  const submit = () => {
    const name = draft("checkpoint.name", FIRST_CHECKPOINT).trim();
    const save = () => perform({ title: "Saving", args: ["session", "save", "--", name] });
    const text = ["What ", code(name), " holds goes for good. To keep both, choose another name."];
    if (checkpoints.includes(name))
      confirmThen({ title: `Replace the checkpoint “${name}”?`, text, verb: "Replace" }, save);
    else save();
  };
  const name = textField("Save as", "checkpoint.name", { initial: FIRST_CHECKPOINT, required: true });
  return form(submit, row(name, submitButton("Save")));
}

/** @param {SessionRow} session */
function restoreForm({ checkpoints }) {
  const wanted = draft("checkpoint.chosen", "");
  const chosen = checkpoints.includes(wanted) ? wanted : (checkpoints.find((name) => name !== UNDO) ?? UNDO);
  const restore = () => perform({ title: "Restoring", args: ["session", "restore", "--", chosen] });
  const submit = () => {
    const text = ["The present state becomes the checkpoint ", code(UNDO), ". What that holds goes for good."];
    const losesUndo = chosen !== UNDO && checkpoints.includes(UNDO);
    if (losesUndo) confirmThen({ title: `Restore the checkpoint “${chosen}”?`, text, verb: "Restore" }, restore);
    else restore();
  };
  const options = checkpoints.map((name) => [name]);
  return form(submit, row(menuField("Go back to", "checkpoint.chosen", options, chosen), submitButton("Restore")));
}

/** @param {SessionRow} session */
function checkpointsCard(session) {
  return card(
    `Checkpoints of ${session.name}`,
    note("A restore keeps the state that it leaves as the checkpoint ", code(UNDO), "."),
    h("div", { class: "pair" }, saveForm(session), session.checkpoints.length > 0 ? restoreForm(session) : h("div")),
  );
}

/** @type {() => import("../../../crates/report/src/page/dom.js").Child} */
export const sessionsView = () => {
  const { sessions } = project();
  const shown = shownSession();
  const isEditing = shown && parameter("edit");
  return [
    sessions.length > 0 && card("Test sessions", table(COLUMNS, sessions, { key: ({ name }) => name })),
    isEditing && settingsCard(),
    shown && checkpointsCard(shown),
    !isEditing && newSessionCard(),
  ];
};
