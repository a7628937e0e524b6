// An input for the program, and what the program does with it.

import { h } from "../../../crates/report/src/page/dom.js";
import { field, note, row } from "../../../crates/report/src/page/widgets.js";
import { draft } from "./drafts.js";
import { boundTo, textField } from "./forms.js";
import { screen } from "./status.js";

/** @typedef {import("../../../crates/report/src/page/dom.js").Child} Child */
/** @typedef {{ stdout: string, stderr: string, status: number }} Behaviour */

/** `prefix` begins the names of the drafts. @type {(prefix: string) => Child} */
export const inputFields = (prefix) => [
  row(textField("Arguments", `${prefix}words`, { hint: "Quoted as in a shell" })),
  row(field("Standard input", h("textarea", { rows: 2, ...boundTo(`${prefix}stdin`) }))),
];

/** @type {(prefix: string) => { words: string, stdin: string }} */
export const typedInput = (prefix) => ({ words: draft(`${prefix}words`, ""), stdin: draft(`${prefix}stdin`, "") });

/** @type {(title: string, text: string) => Child} */
export const stream = (title, text) => [
  h("p", { class: "caption" }, title),
  text ? screen(title, text.replaceAll("\r\n", "\n")) : note("Empty"),
];

/** @type {(title: string, seen: Behaviour | null) => Child} */
export const behaviour = (title, seen) => {
  if (!seen) return h("div", {}, h("p", { class: "caption" }, title), note("It did not end normally."));
  const errors = seen.stderr && stream("Standard error", seen.stderr);
  return h("div", {}, stream(title, seen.stdout), errors, note(`Exit status ${seen.status}`));
};
