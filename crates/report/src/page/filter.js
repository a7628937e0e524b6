// The filter that the lists of mutants and the source view share.

import { amend, parameter } from "./address.js";
import { oneLine, sidesOf } from "./change.js";
import { h } from "./dom.js";
import { isLive, STATUSES } from "./results.js";
import { button, field, menu, row, withValue } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./results.js").Mutant} Mutant */
/** @typedef {{ status: string, operator: string, search: string }} Filter */

/** A place as the page or a terminal gives it, such as `calendar.c:81` or `calendar.c:81:5:`. */
const PLACE = /^(?<path>.*?):(?<line>\d+)(:\d*){0,2}$/;

/** @type {WeakMap<Mutant, string>} */
const searchTexts = new WeakMap();

/** All that a table shows of a mutant, and its id, in lower case. @param {Mutant} mutant */
function searchTextOf(mutant) {
  let text = searchTexts.get(mutant);
  if (text === undefined) {
    const { before, after } = sidesOf(mutant);
    const change = after === null ? `${before} deleted` : `${before} → ${after}`;
    const names = [mutant.id, mutant.status, mutant.diagnosis, mutant.operator, mutant.function];
    text = [...names, `${mutant.file.path}:`, change].join("\n").toLowerCase();
    searchTexts.set(mutant, text);
  }
  return text;
}

/** @type {() => Filter} */
export const presentFilter = () => ({
  status: parameter("status"),
  operator: parameter("operator"),
  search: parameter("search"),
});

/** @type {(filter: Filter) => (mutant: Mutant) => boolean} */
export const passes = ({ status, operator, search }) => {
  const wanted = oneLine(search).toLowerCase();
  const place = PLACE.exec(wanted)?.groups;
  /** @type {(mutant: Mutant) => boolean} */
  const isAtPlace = ({ line, file }) =>
    line === Number(place?.line) && file.path.toLowerCase().endsWith(place?.path ?? "");
  return (mutant) => {
    if (status && status !== mutant.status && !(status === "live" && isLive(mutant))) return false;
    if (operator && operator !== mutant.operator) return false;
    return !wanted || isAtPlace(mutant) || searchTextOf(mutant).includes(wanted);
  };
};

/** Another filter makes another list, which starts at its first page. @type {(name: string) => (value: string) => void} */
const setter = (name) => (value) => amend({ [name]: value, rows: "" });

/** A value that the address gives is offered even if no mutant has it. @type {(label: string, name: string, options: string[][]) => Child} */
const filterMenu = (label, name, options) => {
  const value = parameter(name);
  const all = [["", "any"], ...options];
  if (!all.some(([known]) => known === value)) all.push([value]);
  return field(label, menu(`filter-${name}`, all, value, setter(name)));
};

/** @type {(results: Results) => Child} */
export const statusMenu = (results) => {
  const present = STATUSES.filter((status) => results.total[status] > 0).map((status) => [status]);
  return filterMenu("Status", "status", [["live", "survived or uncovered"], ...present]);
};

/** The other controls of the filter, after `first`. @type {(results: Results, first?: Child) => Child} */
export const filterBar = (results, first) => {
  const operators = results.operators.map(({ name }) => [name]);
  const search = h("input", {
    id: "filter-search",
    type: "search",
    spellcheck: "false",
    value: parameter("search"),
    oninput: withValue(setter("search")),
  });
  const clear = () => {
    amend({ status: "", operator: "", search: "", rows: "" });
    document.getElementById("filter-search")?.focus();
  };
  return row(
    first,
    filterMenu("Operator", "operator", operators),
    field("Search code, places, names and ids", search),
    Object.values(presentFilter()).some(Boolean) && button("Clear the filter", clear, { class: "quiet" }),
  );
};
