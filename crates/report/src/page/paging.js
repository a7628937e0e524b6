// Lists and tables that show their first items, and more on request. How many they show is kept in the address.

import { amend, parameter } from "./address.js";
import { h } from "./dom.js";
import { button, grouped } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * The items to show, and the button that adds more, if there are any.
 * @template Item
 * @param {string} name The parameter of the address that holds their count.
 * @param {Item[]} items
 * @param {number} size How many are shown at first, and how many the button adds.
 */
export function paged(name, items, size, atLeast = 0) {
  const count = Math.max(size, atLeast, Number.parseInt(parameter(name), 10) || 0);
  const left = items.length - count;
  const extend = () => amend({ [name]: String(count + size) });
  return {
    shown: items.slice(0, count),
    more: left > 0 && button(`Show more (${grouped(left)} left)`, extend, { class: "more" }),
  };
}

/**
 * In a narrow window a row's cells flow over several lines, each after its title. The kinds:
 * - `name` and `plain` need no title there, and a `name` has a line to itself;
 * - `number` is aligned to the right;
 * - `chart` and `actions` have no title there either.
 * @template Item
 * @typedef {{ title: string, cell: (item: Item) => Child, kind?: "name" | "plain" | "number" | "chart" | "actions" }} Column
 */

/**
 * @template Item
 * @param {Column<Item>[]} columns
 * @param {Item[]} items
 * @param {{ name?: string, size?: number, key?: (item: Item) => string | number }} options As for `paged`, and a row's key.
 */
export function table(columns, items, { name = "rows", size = 100, key } = {}) {
  const { shown, more } = paged(name, items, size);
  const headings = columns.map(({ title, kind }) =>
    h("th", { scope: "col", class: kind }, kind === "actions" ? h("span", { class: "unseen" }, title) : title),
  );
  const rows = shown.map((item) => {
    const cells = columns.map(({ title, cell, kind }) => h("td", { class: kind, "data-title": title }, cell(item)));
    return h("tr", { key: key?.(item) }, cells);
  });
  return h("div", {}, h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows)), more);
}
