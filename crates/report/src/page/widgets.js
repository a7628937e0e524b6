// The small parts that every view is made of.

import { h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./dom.js").Drawing} Drawing */
/** @typedef {import("./dom.js").Properties} Properties */

/** @type {(count: number) => string} */
export const grouped = (count) => count.toLocaleString("en");

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(words: string) => string} */
export const sentence = (words) => `${words[0].toUpperCase()}${words.slice(1)}.`;

/** @type {(title: Child, ...children: Child[]) => Drawing} */
export const card = (title, ...children) => h("section", { class: "card" }, h("h2", {}, title), children);

/** @type {(...children: Child[]) => Drawing} */
export const note = (...children) => h("p", { class: "note" }, children);

/** Something that the reader must not miss. @type {(...children: Child[]) => Drawing} */
export const callout = (...children) => h("p", { class: "callout" }, children);

/** @type {(...children: Child[]) => Drawing} */
export const row = (...children) => h("div", { class: "row" }, children);

/** @type {(...children: Child[]) => Drawing} */
export const code = (...children) => h("code", {}, children);

/** @type {(text: Child, onclick: (event: MouseEvent) => unknown, properties?: Properties) => Drawing} */
export const button = (text, onclick, properties = {}) => h("button", { type: "button", onclick, ...properties }, text);

/** A control, which must have an id, with its label and perhaps a hint. @type {(label: string, control: Drawing, hint?: Child) => Drawing} */
export const field = (label, control, hint) => {
  const { id } = control.properties;
  const hintId = hint ? `${id}-hint` : undefined;
  return h(
    "div",
    { class: "field" },
    h("label", { for: id }, label),
    h(control.tag, { ...control.properties, "aria-describedby": hintId }, control.children),
    hint && h("small", { id: hintId }, hint),
  );
};

/** For `oninput`. @type {(take: (value: string) => void) => (event: Event) => void} */
export const withValue = (take) => (event) => take(/** @type {HTMLInputElement} */ (event.target).value);

/**
 * @param {string} id
 * @param {string[][]} options Each has a value, and a text if that is not the value.
 * @param {string} value
 * @param {(value: string) => void} choose
 */
export function menu(id, options, value, choose) {
  const items = options.map(([key, text]) => h("option", { key, value: key }, text ?? key));
  return h("select", { id, value, onchange: withValue(choose) }, items);
}
