// Builds elements. Text only ever becomes text nodes, so nothing from a project is read as markup.

/** @typedef {Node | string | number | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties Properties, or attributes if their names hold a hyphen.
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) element.setAttribute(name, String(value));
    else Object.assign(element, { [name]: value });
  }
  fill(element, children.flat());
  return element;
}

/** @type {(element: Element, children: Child[]) => void} */
export const fill = (element, children) => {
  element.replaceChildren();
  for (const child of children) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  }
};

/** @type {(id: string) => HTMLElement} */
export const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(count: number) => string} */
export const grouped = (count) => count.toLocaleString("en");

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(text: string, onclick: () => unknown, className?: string) => HTMLButtonElement} */
export const button = (text, onclick, className = "") => h("button", { type: "button", onclick, className }, text);

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export const field = (label, control) => {
  const isBox = control instanceof HTMLInputElement && control.type === "checkbox";
  return h("label", { className: isBox ? "check" : "field" }, isBox ? [control, label] : [label, control]);
};

/** @type {(options: string[][], value?: string) => HTMLSelectElement} */
export const menu = (options, value) =>
  h(
    "select",
    {},
    options.map(([key, text]) => h("option", { value: key, selected: key === value }, text ?? key)),
  );

/** @type {(title: string, ...children: (Child | Child[])[]) => HTMLElement} */
export const card = (title, ...children) => h("section", { className: "card" }, h("h2", {}, title), ...children);

/** @type {(...children: Child[]) => HTMLElement} */
export const note = (...children) => h("p", { className: "note" }, children);

/** @type {(...children: Child[]) => HTMLElement} */
export const line = (...children) => h("div", { className: "row" }, children);

/** @type {(place: Record<string, string>, ...children: Child[]) => HTMLAnchorElement} */
export const link = (place, ...children) => h("a", { href: `#${new URLSearchParams(place)}` }, children);

/**
 * Shows the first items in `list`, and returns a button that adds more.
 * @template Item
 * @param {HTMLElement} list
 * @param {Item[]} items
 * @param {(item: Item) => Node} render
 */
export function paged(list, items, render, size = 100) {
  let shown = 0;
  const more = button("", () => extend(), "more");
  const extend = () => {
    list.append(...items.slice(shown, shown + size).map((item) => render(item)));
    shown += size;
    more.textContent = `Show more (${grouped(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  };
  extend();
  return more;
}

/**
 * A heading that starts with `>` aligns its column to the right.
 * @template Item
 * @param {string[]} headings
 * @param {Item[]} items
 * @param {(item: Item) => (Child | Child[])[]} cells
 */
export function table(headings, items, cells, size = 200) {
  /** @type {(column: number) => Record<string, string>} */
  const aligned = (column) => ({ className: headings[column].startsWith(">") ? "number" : "" });
  const head = headings.map((heading, column) =>
    h("th", { scope: "col", ...aligned(column) }, heading.replace(">", "")),
  );
  const body = h("tbody");
  const more = paged(
    body,
    items,
    (item) =>
      h(
        "tr",
        {},
        cells(item).map((cell, column) => h("td", aligned(column), cell)),
      ),
    size,
  );
  return h("div", { className: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, head)), body), more);
}

/** Control characters would be invisible, so they get their pictures. @type {(text: string) => string} */
export const visible = (text) =>
  text.replace(/[^\P{Cc}\n\t]/gu, (it) => (it < " " ? String.fromCharCode(0x2400 + it.charCodeAt(0)) : "\ufffd"));
