// The page's one dialog. Its content is drawn again with the rest of the page.

import { draw, h, part } from "../../../crates/report/src/page/dom.js";
import { button } from "../../../crates/report/src/page/widgets.js";

/** @typedef {import("../../../crates/report/src/page/dom.js").Child} Child */
/** @typedef {{ title: string, content: () => Child, whenDismissed?: () => unknown }} Dialog */

const element = /** @type {HTMLDialogElement} */ (part("dialog"));

/** @type {Dialog | null} */
let shown = null;

export function drawDialog() {
  const heading = shown && h("h2", { id: "dialog-title" }, shown.title);
  const title = h("div", { class: "title" }, heading, button("Close", dismissDialog, { class: "quiet" }));
  draw(element, shown ? [title, shown.content()] : []);
}

/** @param {Dialog} dialog */
export function openDialog(dialog) {
  closeDialog();
  shown = dialog;
  drawDialog();
  element.showModal();
}

export function closeDialog() {
  shown = null;
  element.close();
  drawDialog();
}

/** The user closes it: by its button, by Esc, or by going to another view. */
export function dismissDialog() {
  const dialog = shown;
  closeDialog();
  dialog?.whenDismissed?.();
}

// This event comes late, when another dialog may be open already.
element.addEventListener("close", () => {
  if (!element.open) dismissDialog();
});
