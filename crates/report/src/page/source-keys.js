// Moves about in the source view, by mouse or by key, and keeps what has the focus in sight.

import { amend } from "./address.js";
import { isLive } from "./results.js";
import { listingOf } from "./tokens.js";

/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./results.js").Mutant} Mutant */
/** @typedef {import("./tokens.js").Listing} Listing */
/** @typedef {import("./tokens.js").Token} Token */

/** @type {() => HTMLElement | null} */
const chosenToken = () => document.querySelector(".mark[aria-current]");

/** @type {() => HTMLElement | null} */
const openSummary = () => document.querySelector(".panel details[open] > summary");

/** Scrolls the panel, and not the page, so that the open mutant starts in its upper half. */
export function revealOpenMutant() {
  const panel = document.querySelector(".panel");
  const summary = openSummary();
  if (!panel || !summary) return;
  const depth = summary.getBoundingClientRect().top - panel.getBoundingClientRect().top;
  if (depth < 0 || depth > panel.clientHeight / 3) panel.scrollTop += depth - panel.clientHeight / 4;
}

/** @param {ScrollLogicalPosition} block */
export function focusChosenToken(block) {
  chosenToken()?.scrollIntoView({ block });
  chosenToken()?.focus({ preventScroll: true });
}

/** @param {Mutant} mutant */
export function chooseMutant(mutant) {
  amend({ file: mutant.file.path, mutant: mutant.id, folded: "" });
  revealOpenMutant();
}

/** @type {(token: Token | undefined, block?: ScrollLogicalPosition) => void} */
const visit = (token, block = "nearest") => {
  if (!token) return;
  amend({ file: token.mutants[0].file.path, mutant: token.mutants[0].id, folded: "", siblings: "" });
  document.querySelector(".panel")?.scrollTo(0, 0);
  focusChosenToken(block);
};

/** Enter also takes the focus to the token's mutants. @type {(token: Token, event: MouseEvent) => void} */
export const activateToken = (token, event) => {
  if (event.currentTarget === chosenToken()) focusChosenToken("nearest");
  else visit(token);
  const isByKey = event.detail === 0;
  if (!isByKey) return;
  amend({ folded: "" });
  openSummary()?.focus();
};

export function closePanel() {
  const token = chosenToken();
  amend({ mutant: "", folded: "", siblings: "" });
  token?.focus();
}

/** To the next token with a live mutant, or to the next of any kind if none is alive. @type {(listing: Listing, direction: number) => void} */
export const stepToLive = ({ tokens, token }, direction) => {
  const live = tokens.filter(({ mutants }) => isLive(mutants[0]));
  const stops = live.length > 0 ? live : tokens;
  const inOrder = direction > 0 ? stops : stops.toReversed();
  const from = token?.index ?? -1;
  visit(inOrder.find(({ index }) => (index - from) * direction > 0) ?? inOrder[0], "center");
};

/** @type {(listing: Listing, target: HTMLElement, direction: number) => void} */
const stepToToken = ({ tokens, token }, target, direction) => {
  const from = target.matches(".mark") ? Number(target.dataset.index) : (token?.index ?? 0);
  visit(tokens[from + direction]);
};

/** @type {(token: Token, chosen: Mutant, target: HTMLElement, direction: number) => void} */
const stepToSibling = ({ mutants }, chosen, target, direction) => {
  const focused = mutants.find(({ id }) => id === target.parentElement?.dataset.id);
  const sibling = mutants[mutants.indexOf(focused ?? chosen) + direction];
  if (!sibling) return;
  chooseMutant(sibling);
  if (focused) openSummary()?.focus();
};

/** @type {(results: Results, event: KeyboardEvent) => void} */
export const onSourceKey = (results, event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, textarea, select, dialog")) return;
  const listing = listingOf(results);
  if (!listing) return;
  const { token, mutant } = listing;
  const hasArrows = target.matches(".mark, .panel summary");
  const toLive = { n: 1, p: -1 }[event.key.toLowerCase()];
  const across = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  const down = { ArrowDown: 1, ArrowUp: -1 }[event.key];

  if (toLive) stepToLive(listing, toLive);
  else if (across && hasArrows) stepToToken(listing, target, across);
  else if (down && hasArrows && token && mutant) stepToSibling(token, mutant, target, down);
  else if (event.key === "Escape" && token) closePanel();
  else return;
  event.preventDefault();
};
