// The panel beside a source file, with the mutants of the chosen token.

import { amend, parameter } from "./address.js";
import { h } from "./dom.js";
import { mutantDetails } from "./mutant.js";
import { paged } from "./paging.js";
import { chooseMutant, closePanel } from "./source-keys.js";
import { button, callout, code, counted, note } from "./widgets.js";

/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./tokens.js").Listing} Listing */

const FIRST_MUTANTS = 40;
const LONGEST_TOKEN = 24;

const KEYS = [
  ["N P", "the next or previous token with a live mutant"],
  ["← →", "the token beside this one"],
  ["↑ ↓", "another mutant of this token"],
  ["Enter", "from a token to its mutants"],
  ["Esc", "back to the token"],
];

function keyList() {
  const rows = KEYS.map(([keys, effect]) => {
    const caps = keys.split(" ").map((key) => h("kbd", {}, key));
    return [h("dt", {}, caps), h("dd", {}, effect)];
  });
  return h("dl", { class: "keys" }, rows);
}

/** @type {(results: Results, listing: Listing) => import("./dom.js").Drawing} */
export const sourcePanel = (results, { lines, token, mutant: chosen, isFilteredOut }) => {
  const label = "Mutants at the chosen token";
  if (!token || !chosen) {
    const hint = note("Choose an underlined token to see its mutants.");
    return h("section", { class: "card panel", "aria-label": label }, h("h2", {}, "Mutants"), hint, keyList());
  }
  const { shown, more } = paged("siblings", token.mutants, FIRST_MUTANTS, token.mutants.indexOf(chosen) + 1);
  const items = shown.map((mutant) => {
    const isOpen = mutant === chosen && !parameter("folded");
    const toggle = () => (isOpen ? amend({ folded: "yes" }) : chooseMutant(mutant));
    return mutantDetails(results, mutant, { isOpen, toggle, withAdvice: true });
  });
  const text = token.text.length > LONGEST_TOKEN ? `${token.text.slice(0, LONGEST_TOKEN)}…` : token.text;
  const onLine = lines[token.line - 1].mutants.length;
  return h(
    "section",
    { class: "card panel chosen", "aria-label": label },
    h(
      "div",
      { class: "title" },
      h("h2", {}, `${counted(token.mutants.length, "mutant")} at `, code(text)),
      button("Close", closePanel, { class: "quiet" }),
    ),
    note(
      `Line ${token.line} has ${counted(onLine, "mutant")} in all.`,
      token.mutants.length > 1 && " The keys ↑ and ↓ open another of this token’s.",
    ),
    isFilteredOut && callout("The open mutant does not pass the filter."),
    items,
    more,
  );
};
