// The dialog that relays the terminal of `sievert case record`.

import { h, part, redraw } from "../../../crates/report/src/page/dom.js";
import { button, note, row } from "../../../crates/report/src/page/widgets.js";
import { closeDialog, openDialog } from "./dialog.js";
import { clearDrafts, draft } from "./drafts.js";
import { focusDraft, form, isSecondClick, textField } from "./forms.js";
import { cancelJob, typeInto } from "./server.js";
import { screen } from "./status.js";

/** @typedef {import("./server.js").Job} Job */
/** @typedef {import("./server.js").JobState} JobState */

const LINE = "conversation.line";
const CTRL_C = "\x03";
const CTRL_D = "\x04";

/** Requests could overtake each other, so each waits for the one before. @type {Promise<unknown>} */
let typing = Promise.resolve();

/** @type {(job: Job, text: string) => void} */
const type = (job, text) => {
  const send = () => typeInto(job, text);
  typing = typing.then(send, send);
};

/** @param {Job} job */
function talking(job) {
  const send = () => {
    type(job, `${draft(LINE, "")}\n`);
    clearDrafts(LINE);
  };
  /** @type {(text: string, key: string) => import("../../../crates/report/src/page/dom.js").Drawing} */
  const controlButton = (text, key) =>
    button(text, (event) => {
      if (isSecondClick(event)) return;
      // A line that is typed but not sent would be lost.
      if (key === CTRL_D && draft(LINE, "")) send();
      type(job, key);
    });
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (isSecondClick(event)) event.preventDefault();
  };
  return form(
    send,
    row(textField("Type a line", LINE), h("button", { type: "submit", class: "primary", onclick }, "Send")),
    row(controlButton("End the input", CTRL_D), controlButton("Stop the program", CTRL_C)),
  );
}

/** @param {Job} job */
function deciding(job) {
  /** @type {(answer: string) => (event: MouseEvent) => void} */
  const answering = (answer) => (event) => {
    if (!isSecondClick(event)) type(job, answer);
  };
  return [
    h("p", {}, "The program has ended. Keep this conversation as a case?"),
    row(button("Keep", answering("y\n"), { class: "primary" }), button("Discard", answering("n\n"))),
  ];
}

/**
 * Opens the dialog. Closing it ends the conversation.
 * @param {Job} job
 * @returns {(state: JobState) => void} To be called with each new state of the job.
 */
export function relayConversation(job) {
  /** @type {JobState["phase"]} */
  let phase = "starting";
  let dialogue = "";
  const content = () => [
    phase === "starting" ? note("Building the program…") : screen("Conversation", dialogue, { role: "log" }),
    phase === "talking" && talking(job),
    phase === "deciding" && deciding(job),
  ];
  openDialog({ title: "Talk to the program", content, whenDismissed: () => cancelJob(job) });

  return (state) => {
    if (state.status !== null || state.phase === "decided") {
      clearDrafts(LINE);
      closeDialog();
      return;
    }
    const hasMore = state.dialogue !== dialogue;
    const isNewPhase = state.phase !== phase;
    phase = state.phase;
    dialogue = state.dialogue;
    redraw();
    const log = part("dialog").querySelector(".screen");
    if (hasMore) log?.scrollTo(0, log.scrollHeight);
    if (isNewPhase && phase === "talking") focusDraft(LINE);
    // Not Keep itself: the program may end while the user is typing, and the next Enter must not decide for them.
    if (isNewPhase && phase === "deciding" && log instanceof HTMLElement) log.focus();
  };
}
