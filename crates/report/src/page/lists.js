// The list of survivors, and the table of all mutants.

import { amend, parameter } from "./address.js";
import { change } from "./change.js";
import { badge } from "./charts.js";
import { h } from "./dom.js";
import { filterBar, passes, presentFilter, statusMenu } from "./filter.js";
import { mutantDetails, mutantLink } from "./mutant.js";
import { paged, table } from "./paging.js";
import { card, counted, grouped, note, sentence } from "./widgets.js";

/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./results.js").Mutant} Mutant */

const FIRST_SITES = 30;
const FIRST_OF_A_SITE = 4;

const openIds = () => parameter("open").split(" ").filter(Boolean);

/** @param {string} id */
function toggleOpen(id) {
  const others = openIds().filter((other) => other !== id);
  amend({ open: (openIds().includes(id) ? others : [...others, id]).join(" ") });
}

/** The live mutants that change one piece of text. @type {(results: Results, site: Mutant[]) => import("./dom.js").Drawing} */
export const siteItem = (results, site) => {
  const [first] = site;
  const [start, end] = first.edits[0];
  // A site keeps its name when its first mutant is killed.
  const name = `site-${results.files.indexOf(first.file)}-${start}-${end}`;
  const { shown, more } = paged(name, site, FIRST_OF_A_SITE);
  const mutants = shown.map((mutant) =>
    mutantDetails(results, mutant, {
      isOpen: openIds().includes(mutant.id),
      toggle: () => toggleOpen(mutant.id),
      withAdvice: mutant.advice !== first.advice,
    }),
  );
  const heading = h("h3", {}, mutantLink(first), " ", h("span", { class: "aside" }, first.function));
  return h("li", { key: name }, heading, note(sentence(results.advice[first.advice ?? 0])), mutants, more);
};

/** @type {(results: Results, count: number) => string} */
const aboutSites = ({ sites, total }, count) => {
  if (count > 0) return `${counted(count, "place")}, the most useful first.`;
  if (sites.length > 0) return "No survivor passes the filter.";
  if (total.pending > 0) return `None is known yet: ${counted(total.pending, "mutant")} must still be run.`;
  return "No mutant is alive.";
};

/** @param {Results} results */
export function survivorsView(results) {
  const isWanted = passes(presentFilter());
  const sites = results.sites
    .map((site) => site.map((index) => results.mutants[index]).filter(isWanted))
    .filter((site) => site.length > 0);
  const { shown, more } = paged("rows", sites, FIRST_SITES);
  const items = shown.map((site) => siteItem(results, site));
  return card(
    "Faults that no test notices",
    filterBar(results),
    h("p", { class: "note", role: "status" }, aboutSites(results, sites.length)),
    h("ol", { class: "sites" }, items),
    more,
  );
}

/** @type {import("./paging.js").Column<Mutant>[]} */
const COLUMNS = [
  { title: "Status", kind: "plain", cell: (mutant) => badge(mutant.status) },
  { title: "Place", kind: "plain", cell: (mutant) => mutantLink(mutant) },
  { title: "Function", kind: "plain", cell: (mutant) => mutant.function },
  { title: "Operator", kind: "plain", cell: (mutant) => mutant.operator },
  { title: "Change", kind: "name", cell: change },
];

/** @type {(mutants: Mutant[]) => import("./dom.js").Drawing} */
export const mutantTable = (mutants) => table(COLUMNS, mutants, { key: (mutant) => mutant.id });

/** @param {Results} results */
export function mutantsView(results) {
  const mutants = results.mutants.filter(passes(presentFilter()));
  const outOf = mutants.length < results.mutants.length ? ` of ${grouped(results.mutants.length)}` : "";
  return card(
    "All mutants",
    filterBar(results, statusMenu(results)),
    h("p", { class: "note", role: "status" }, counted(mutants.length, "mutant") + outOf),
    mutants.length > 0 && mutantTable(mutants),
  );
}
