// The first view: the score, each folder's and file's, and where to start.

import { TALLY_HEADINGS, tallyBar, tallyCells, tallyLegend } from "./charts.js";
import { card, counted, h, link, note, table } from "./dom.js";
import { siteItem } from "./lists.js";

const FIRST_SITES = 3;

/** @param {import("./results.js").Results} results */
export function overviewView(results) {
  const { total, sites } = results;
  const score = h(
    "div",
    { className: "score" },
    h("b", {}, total.score),
    total.pending ? "score so far" : "mutation score",
  );
  const counts = h(
    "div",
    {},
    note(`${counted(total.mutants, "mutant")}, ${counted(results.tests.length, "test")}`),
    tallyBar(total),
    tallyLegend(total),
  );
  const files = table(["Name", "Mutants", ...TALLY_HEADINGS], results.tree, ({ parts, tally, file }) => {
    const name = parts[parts.length - 1];
    const label = file === null ? h("b", {}, `${name}/`) : link({ view: "source", file: parts.join("/") }, name);
    return [
      h("span", { style: `margin-left: ${1.25 * (parts.length - 1)}rem` }, label),
      tallyBar(tally),
      ...tallyCells(tally),
    ];
  });
  // Each is in another function, since one new test often settles a whole one.
  const functions = new Map(sites.toReversed().map((site) => [results.mutants[site[0]].function, site]));
  const first = sites
    .filter((site) => functions.get(results.mutants[site[0]].function) === site)
    .slice(0, FIRST_SITES)
    .map((site) =>
      siteItem(
        results,
        site.map((index) => results.mutants[index]),
      ),
    );
  const rest =
    sites.length > FIRST_SITES &&
    link({ view: "survivors" }, `All ${counted(sites.length, "place")} with live mutants`);
  const start = sites.length ? [card("Start here", h("ol", { className: "sites" }, first), rest)] : [];
  return [h("section", { className: "card summary" }, score, counts), card("Files", files), ...start];
}
