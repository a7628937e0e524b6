// Forms whose fields are drafts, and buttons that cannot start an action twice.

import { h } from "../../../crates/report/src/page/dom.js";
import { button, field, menu, row, withValue } from "../../../crates/report/src/page/widgets.js";
import { closeDialog, openDialog } from "./dialog.js";
import { draft, setDrafts } from "./drafts.js";
import { status } from "./status.js";

/** @typedef {import("../../../crates/report/src/page/dom.js").Child} Child */
/** @typedef {import("../../../crates/report/src/page/dom.js").Drawing} Drawing */
/** @typedef {import("../../../crates/report/src/page/dom.js").Properties} Properties */

/** @type {(name: string) => string} */
const idOf = (name) => `draft-${encodeURIComponent(name)}`;

/** @type {(name: string) => void} */
export const focusDraft = (name) => document.getElementById(idOf(name))?.focus();

/** What ties a control to the draft `name`. @type {(name: string, initial?: string) => Properties} */
export const boundTo = (name, initial = "") => ({
  id: idOf(name),
  value: draft(name, initial),
  oninput: withValue((value) => setDrafts({ [name]: value })),
  autocomplete: "off",
  spellcheck: "false",
});

/**
 * Whatever stands in a box is its value. An example goes in the hint below it.
 * @type {(label: string, name: string, options?: { initial?: string, hint?: Child, required?: boolean }) => Drawing}
 */
export const textField = (label, name, { initial, hint, required } = {}) =>
  field(label, h("input", { type: "text", required, ...boundTo(name, initial) }), hint);

/** @type {(label: string, name: string, options: string[][], value: string) => Drawing} */
export const menuField = (label, name, options, value) =>
  field(
    label,
    menu(idOf(name), options, value, (chosen) => setDrafts({ [name]: chosen })),
  );

/** @type {(label: string, name: string, initial: boolean) => Drawing} */
export const checkField = (label, name, initial) => {
  const checked = draft(name, initial);
  const box = h("input", { type: "checkbox", checked, onchange: () => setDrafts({ [name]: !checked }) });
  return h("label", { class: "check" }, box, label);
};

/** The second click of a double click is no request, whatever it lands on. @type {(event: MouseEvent) => boolean} */
export const isSecondClick = (event) => event.detail > 1;

/** Unlike `disabled`, this lets a button keep the focus. */
const whileBusy = () => ({ "aria-disabled": status.activity !== null && "true" });

/** @type {(text: string, action: () => unknown, properties?: Properties) => Drawing} */
export const actionButton = (text, action, properties = {}) => {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (!isSecondClick(event) && !status.activity) action();
  };
  return button(text, onclick, { ...whileBusy(), ...properties });
};

/** @type {(text: string, properties?: Properties) => Drawing} */
export const submitButton = (text, properties = {}) => {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (isSecondClick(event) || status.activity) event.preventDefault();
  };
  return h("button", { type: "submit", onclick, ...whileBusy(), ...properties }, text);
};

/** Enter submits it, and so does Ctrl-Enter in a box of several lines. @type {(submit: () => unknown, ...children: Child[]) => Drawing} */
export const form = (submit, ...children) => {
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    /** @type {HTMLFormElement} */ (event.currentTarget).requestSubmit();
  };
  return h("form", { onsubmit, onkeydown }, children);
};

/** Asks before something is lost. The focus starts on the answer that loses nothing. @type {(question: { title: string, text: Child, verb: string }, action: () => unknown) => void} */
export const confirmThen = ({ title, text, verb }, action) => {
  const proceed = () => {
    closeDialog();
    action();
  };
  /** @param {MouseEvent} event */
  const cancel = (event) => {
    if (!isSecondClick(event)) closeDialog();
  };
  const answers = () =>
    row(actionButton(verb, proceed, { class: "primary" }), button("Cancel", cancel, { autofocus: true }));
  openDialog({ title, content: () => [h("p", {}, text), answers()] });
};

// A held Enter would submit a form again and again.
addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.repeat && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
});
