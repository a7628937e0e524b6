// A view describes its elements with `h`, and `draw` makes the document match. Elements that are still wanted are kept,
// so a redraw loses no focus, caret, scroll position or click. Text only ever becomes text nodes, never markup.

/** @typedef {{ tag: string, properties: Properties, children: Child[] }} Drawing */
/** @typedef {Drawing | string | number | null | undefined | false | Children} Child */
/** @typedef {Child[]} Children */

/**
 * Attributes by name, and these:
 * - `key` identifies an item of a list, wherever it moves to;
 * - `onclick` and the like handle events;
 * - `value` and `checked` are the state of a control;
 * - `whenDrawn` is called with the element after each change.
 * @typedef {Record<string, unknown>} Properties
 */

/** @type {(tag: string, properties?: Properties, ...children: Child[]) => Drawing} */
export const h = (tag, properties = {}, ...children) => ({ tag, properties, children });

/** @type {(id: string) => HTMLElement} */
export const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Controls other than tabs and line ends, and the characters that reorder the text around them. */
const UNSEEN = /[^\P{Cc}\n\t]|[\p{Bidi_Control}\u2028\u2029]/gu;

/** @param {string} character */
function pictureOf(character) {
  const code = character.charCodeAt(0);
  if (code < 0x20) return String.fromCharCode(0x2400 + code);
  return `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
}

/** What each node shows, and its slot among its parent's children. @type {WeakMap<Node, { slot: string, content: Drawing | string }>} */
const drawn = new WeakMap();

/**
 * Gives each child a slot: its key, or else its position. A child that is left out keeps its position, and a nested
 * list has only one, so neither shifts what follows it.
 * @param {Child[]} children
 * @param {Map<string, Drawing | string>} slots
 */
function assignSlots(children, prefix = "", slots = new Map()) {
  for (const [index, child] of children.entries()) {
    if (Array.isArray(child)) assignSlots(child, `${prefix}${index}.`, slots);
    else if (child && typeof child === "object") slots.set(`${prefix}${child.properties.key ?? index}`, child);
    else if (child || child === 0) slots.set(`${prefix}${index}`, String(child));
  }
  return slots;
}

/** @type {(content: Drawing | string) => string} */
const kindOf = (content) => (typeof content === "string" ? "#text" : content.tag);

/** @type {(parent: Element, children: Child[]) => void} */
export const draw = (parent, children) => {
  const wanted = assignSlots(children);
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const before = drawn.get(node);
    const after = before && wanted.get(before.slot);
    if (before && after && kindOf(after) === kindOf(before.content)) kept.set(before.slot, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [slot, content] of wanted) {
    const node = kept.get(slot) ?? create(content);
    update(node, content);
    drawn.set(node, { slot, content });
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
};

/** @type {(content: Drawing | string) => ChildNode} */
const create = (content) => (typeof content === "string" ? new Text() : document.createElement(content.tag));

/** A drawing that is the very same object as last time is not looked at. @type {(node: Node, content: Drawing | string) => void} */
const update = (node, content) => {
  const before = drawn.get(node)?.content;
  if (content === before) return;
  if (typeof content === "string") {
    node.nodeValue = content.replace(UNSEEN, pictureOf);
    return;
  }
  const element = /** @type {HTMLElement} */ (node);
  const earlier = typeof before === "object" ? before.properties : {};
  // A menu needs its options before it can take a value.
  draw(element, content.children);
  for (const name of Object.keys({ ...earlier, ...content.properties })) {
    setProperty(element, name, content.properties[name], earlier[name]);
  }
  if (typeof content.properties.whenDrawn === "function") content.properties.whenDrawn(element);
};

/** @type {(element: HTMLElement, name: string, value: unknown, earlier: unknown) => void} */
const setProperty = (element, name, value, earlier) => {
  if (name === "key" || name === "whenDrawn") return;
  const isState = name === "checked" || (name === "value" && !(element instanceof HTMLOptionElement));
  if (isState || name.startsWith("on")) {
    // Setting a text box to the text that it has would move its caret.
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
  } else if (value === false || value === undefined) {
    element.removeAttribute(name);
  } else if (value !== earlier) {
    element.setAttribute(name, value === true ? "" : String(value));
  }
};

let drawPage = () => {};

/** Draws the whole page again. Whatever changes the page's state calls this. */
export const redraw = () => drawPage();

/** @param {() => void} drawer */
export function drawPageWith(drawer) {
  drawPage = drawer;
}
