// A highlighted source file, in which each token that a mutant changes can be chosen.

import { link, parameter } from "./address.js";
import { scoreOf, tallyBar } from "./charts.js";
import { h } from "./dom.js";
import { filterBar, statusMenu } from "./filter.js";
import { mutantTable } from "./lists.js";
import { SIGNS } from "./results.js";
import { activateToken, focusChosenToken, revealOpenMutant, stepToLive } from "./source-keys.js";
import { sourcePanel } from "./source-panel.js";
import { listingOf, namedMutants } from "./tokens.js";
import { button, callout, card, code, counted, note, row } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./dom.js").Drawing} Drawing */
/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./results.js").Mutant} Mutant */
/** @typedef {import("./tokens.js").Line} Line */
/** @typedef {import("./tokens.js").Listing} Listing */
/** @typedef {import("./tokens.js").Token} Token */

/** A file is drawn in blocks of this many lines. In a long one, each is laid out only when it comes into view. */
const BLOCK = 100;
const LONG_FILE = 1000;

/** How many of these have the status of the first. @type {(mutants: Mutant[]) => number} */
const countOfFirst = (mutants) => mutants.filter(({ status }) => status === mutants[0].status).length;

/** @type {(mutants: Mutant[]) => string} */
const describe = (mutants) => `${counted(mutants.length, "mutant")}; ${countOfFirst(mutants)} ${mutants[0].status}`;

/** Tab stops at one token only, so that the panel is one key away. @type {(token: Token, kind: string, listing: Listing) => Drawing} */
const mark = (token, kind, listing) =>
  button(token.text, (event) => activateToken(token, event), {
    class: `mark ${token.mutants[0].status} ${kind}`,
    title: describe(token.mutants),
    tabindex: token === tabStop(listing) ? 0 : -1,
    "aria-current": token === listing.token && "true",
    "data-index": token.index,
  });

/** @type {(listing: Listing) => Token | undefined} */
const tabStop = ({ token, tokens }) => token ?? tokens[0];

/** @type {(line: Line, number: number, listing: Listing) => Drawing} */
const sourceLine = ({ pieces, mutants }, number, listing) => {
  const content = pieces.map(({ text, kind, token }) => {
    if (token) return mark(token, kind, listing);
    const shown = text.replace(/\r$|^\ufeff/, "");
    return kind ? h("span", { class: kind }, shown) : shown;
  });
  const status = mutants[0]?.status;
  return h(
    "div",
    { class: `line ${status ?? ""}` },
    h("span", { class: "place" }, number),
    h(
      "span",
      { class: "count", title: status && describe(mutants) },
      status && `${SIGNS[status]} ${countOfFirst(mutants)}`,
    ),
    code(content),
  );
};

/** By a block's first line. Only the block with the tab stop changes while the layout is the same. @type {WeakMap<Line, Drawing>} */
const plainBlocks = new WeakMap();

/** @type {(listing: Listing, first: number) => Drawing} */
const block = (listing, first) => {
  const lines = listing.lines.slice(first, first + BLOCK);
  const stopLine = tabStop(listing)?.line ?? 0;
  const isPlain = stopLine <= first || stopLine > first + BLOCK;
  const known = isPlain && plainBlocks.get(lines[0]);
  if (known) return known;
  const drawing = h(
    "div",
    {
      class: `block ${isPlain ? "" : "chosen"}`,
      id: `lines-${first + 1}`,
      "data-landmark": true,
      style: `--lines: ${lines.length}`,
    },
    lines.map((line, index) => sourceLine(line, first + index + 1, listing)),
  );
  if (isPlain) plainBlocks.set(lines[0], drawing);
  return drawing;
};

/** Says so if the address names no mutant, or several. @type {(results: Results) => Child} */
const aboutNamed = (results) => {
  const id = parameter("mutant");
  const named = namedMutants(results);
  if (!id || named.length === 1) return null;
  if (named.length > 1)
    return card([`${counted(named.length, "mutant")}’ ids start with `, code(id)], mutantTable(named));
  return callout("No mutant’s id starts with ", code(id), ". An id changes when its function is edited.");
};

/** @type {(results: Results) => Child} */
export const sourceView = (results) => {
  const listing = listingOf(results);
  if (!listing) {
    const path = parameter("file");
    const onward = note("The ", link({ view: "overview" }, "overview"), " lists the files that have mutants.");
    return [
      aboutNamed(results),
      (path || !parameter("mutant")) && callout("No mutant is in the file ", code(path), "."),
      onward,
    ];
  }
  const { file, lines, tokens } = listing;
  const tally = results.tree.find((node) => node.file !== null && results.files[node.file] === file)?.tally;
  const blocks = [];
  for (let first = 0; first < lines.length; first += BLOCK) blocks.push(block(listing, first));
  const head = card(
    file.path,
    tally && h("div", { class: "scored" }, scoreOf(tally), tallyBar(tally)),
    h(
      "div",
      { class: "toolbar" },
      filterBar(results, statusMenu(results)),
      row(
        button("Previous", () => stepToLive(listing, -1), { title: "The previous live mutant (P)" }),
        button("Next", () => stepToLive(listing, 1), { title: "The next live mutant (N)" }),
      ),
    ),
    tokens.length === 0 && note("No mutant in this file passes the filter."),
  );
  const text = h("div", { key: file.path, class: `code ${lines.length > LONG_FILE ? "long" : ""}` }, blocks);
  return [aboutNamed(results), head, h("div", { class: "split" }, text, sourcePanel(results, listing))];
};

/** A return to the view keeps the place that the reader had. @param {boolean} isFirstVisit */
export function arriveAtSource(isFirstVisit) {
  if (isFirstVisit) focusChosenToken("center");
  else document.querySelector(/** @type {"button"} */ (".mark[aria-current]"))?.focus({ preventScroll: true });
  revealOpenMutant();
}
