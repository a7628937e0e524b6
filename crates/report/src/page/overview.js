// The first view: the score, each folder's and file's, what was left out, and where to start.

import { link } from "./address.js";
import { TALLY_COLUMNS, tallyBar, tallyLegend } from "./charts.js";
import { h } from "./dom.js";
import { siteItem } from "./lists.js";
import { message } from "./mutant.js";
import { paged, table } from "./paging.js";
import { card, counted, note } from "./widgets.js";

/** @typedef {import("./results.js").Results} Results */

/** A partial score shows as the range in which it can end. @param {import("./results.js").Tally} total */
function headline(total) {
  if (total.range) return h("div", { class: "score partial" }, h("b", {}, total.range), "not final");
  if (total.score === "-") return h("div", { class: "score partial" }, h("b", {}, "No score"), "no mutant is judged");
  return h("div", { class: "score" }, h("b", {}, total.score), "mutation score");
}

/** @param {Results} results */
function summary({ total, tests }) {
  const about = note(`${counted(total.mutants, "mutant")}, ${counted(tests.length, "test")}`);
  const counts = h("div", {}, about, tallyBar(total), tallyLegend(total));
  return h("section", { class: "card summary" }, headline(total), counts);
}

/** @param {Results["tree"][number]} node */
function treeName({ parts, file }) {
  const name = parts[parts.length - 1];
  const label = file === null ? h("b", {}, `${name}/`) : link({ view: "source", file: parts.join("/") }, name);
  return h("span", { class: "nested", style: `--depth: ${parts.length - 1}` }, label);
}

/** @type {import("./paging.js").Column<Results["tree"][number]>[]} */
const FILE_COLUMNS = [
  { title: "Name", kind: "name", cell: treeName },
  { title: "Mutants", kind: "chart", cell: ({ tally }) => tallyBar(tally) },
  ...TALLY_COLUMNS,
];

/** What the score does not cover. @param {Results} results */
export function leftOut(results) {
  const { shown, more } = paged("left-out", results.left_out, 20);
  const items = shown.map((line) => h("li", {}, message(line)));
  return items.length > 0 && card("Left out", h("ul", { class: "plain" }, items), more);
}

/** @param {Results} results */
function startHere(results) {
  const sites = results.first_sites.map((site) => results.sites[site].map((index) => results.mutants[index]));
  const items = sites.map((site) => siteItem(results, site));
  const all = link({ view: "survivors" }, `All ${counted(results.sites.length, "place")} with live mutants`);
  return (
    items.length > 0 &&
    card("Start here", h("ol", { class: "sites" }, items), results.sites.length > items.length && all)
  );
}

/** @type {(results: Results) => import("./dom.js").Child} */
export const overviewView = (results) => [
  summary(results),
  card("Files", table(FILE_COLUMNS, results.tree, { size: 200 })),
  leftOut(results),
  startHere(results),
];
