// Lists of mutants, and the filters that they share with the source view.

import { badge } from "./charts.js";
import { card, counted, field, fill, h, line, menu, note, paged, table } from "./dom.js";
import { change, mutantDetails, placeLink } from "./mutant.js";
import { STATUSES } from "./results.js";

/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./results.js").Mutant} Mutant */

export const filter = { status: "", operator: "", text: "" };

/** @type {(mutant: Mutant) => boolean} */
export const passes = ({ status, operator, file, edits, ...mutant }) => {
  const isLive = status === "survived" || status === "uncovered";
  const texts = () => [mutant.id, mutant.function, file.path, file.text.slice(edits[0][0], edits[0][1]), edits[0][2]];
  return (
    (!filter.status || filter.status === status || (filter.status === "live" && isLive)) &&
    (!filter.operator || filter.operator === operator) &&
    (!filter.text || texts().some((text) => text.includes(filter.text)))
  );
};

/** Calls `update` now, and whenever the filter changes. @type {(results: Results, update: () => void, withStatus?: boolean) => HTMLElement} */
export const filterBar = (results, update, withStatus = true) => {
  const statuses = STATUSES.filter((status) => results.total[status] > 0 || status === filter.status).map((status) => [
    status,
  ]);
  const status = menu([["", "any"], ["live", "survived or uncovered"], ...statuses], filter.status);
  const operator = menu([["", "any"], ...results.operators.map(({ name }) => [name])], filter.operator);
  const text = h("input", { type: "search", value: filter.text, placeholder: "code, function, file or id" });
  const bar = line(withStatus && field("Status", status), field("Operator", operator), field("Search", text));
  const apply = () => {
    Object.assign(filter, { status: withStatus ? status.value : "", operator: operator.value, text: text.value });
    update();
  };
  bar.addEventListener("input", apply);
  apply();
  return bar;
};

/** The live mutants that change one piece of text. @type {(results: Results, site: Mutant[]) => HTMLElement} */
export const siteItem = (results, site) => {
  const [first, mutants] = [site[0], h("div")];
  const more = paged(
    mutants,
    site,
    (mutant) => mutantDetails(results, mutant.advice === first.advice ? { ...mutant, advice: undefined } : mutant),
    4,
  );
  const advice = results.advice[first.advice ?? 0];
  const heading = h("h3", {}, placeLink(first), h("span", { className: "aside" }, first.function));
  return h("li", {}, heading, note(`${advice[0].toUpperCase()}${advice.slice(1)}.`), mutants, more);
};

/** @param {Results} results */
export function survivorsView(results) {
  const body = h("div");
  const update = () => {
    const sites = results.sites
      .map((site) => site.map((index) => results.mutants[index]).filter(passes))
      .filter((site) => site.length);
    const list = h("ol", { className: "sites" });
    const more = paged(list, sites, (site) => siteItem(results, site), 30);
    fill(body, [note(`${counted(sites.length, "place")}, the most useful first.`), list, more]);
  };
  return [card("Faults that no test notices", filterBar(results, update, false), body)];
}

/** @type {(results: Results, place: URLSearchParams) => HTMLElement[]} */
export const mutantsView = (results, place) => {
  if (place.has("operator")) Object.assign(filter, { status: "", operator: place.get("operator"), text: "" });
  const body = h("div");
  const update = () => {
    const mutants = results.mutants.filter(passes);
    const rows = table(
      ["Status", "Place", "Function", "Change", "Operator"],
      mutants,
      (mutant) => [badge(mutant.status), placeLink(mutant), mutant.function, change(mutant), mutant.operator],
      100,
    );
    fill(body, [note(counted(mutants.length, "mutant")), rows]);
  };
  return [card("All mutants", filterBar(results, update), body)];
};
