// The bar at the top, and the view that the address names.

import { addressOf, allParameters, followAddress, parameter } from "./address.js";
import { operatorsView, testsView } from "./breakdowns.js";
import { draw, drawPageWith, h, part } from "./dom.js";
import { mutantsView, survivorsView } from "./lists.js";
import { matrixView } from "./matrix.js";
import { message } from "./mutant.js";
import { leftOut, overviewView } from "./overview.js";
import { paged } from "./paging.js";
import { arriveAtSource, sourceView } from "./source.js";
import { onSourceKey } from "./source-keys.js";
import { restoreTheme, themeButton } from "./theme.js";
import { callout, code } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./results.js").Results} Results */

/**
 * @typedef {object} View
 * @property {string} name As the address gives it.
 * @property {string} [title] One without a title has no tab.
 * @property {(results: Results) => Child} show
 * @property {(isFirstVisit: boolean) => void} [arrive]
 * @property {(results: Results, event: KeyboardEvent) => void} [onKey]
 */

/**
 * What differs between the report and the UI.
 * @typedef {object} Page
 * @property {() => Results} results
 * @property {() => Child} withoutMutants Stands in for a view of the results while there are none.
 * @property {View[]} [moreViews]
 * @property {() => Child} [tools] More for the bar at the top.
 * @property {() => void} [drawRest] Draws what lies outside the bar and the view.
 * @property {() => void} [arrive]
 */

const FIRST_WARNINGS = 3;

/** @type {View[]} */
const RESULT_VIEWS = [
  { name: "overview", title: "Overview", show: overviewView },
  { name: "survivors", title: "Survivors", show: survivorsView },
  { name: "mutants", title: "Mutants", show: mutantsView },
  { name: "operators", title: "Operators", show: operatorsView },
  { name: "tests", title: "Tests", show: testsView },
  { name: "matrix", title: "Matrix", show: matrixView },
  { name: "source", show: sourceView, arrive: arriveAtSource, onKey: onSourceKey },
];

/** A tab leads back to its view as the reader left it. @type {Map<View, import("./address.js").Parameters>} */
const lastVisits = new Map();

/** @type {(page: Page) => View[]} */
const viewsOf = (page) => [...RESULT_VIEWS, ...(page.moreViews ?? [])];

/** `undefined` if there is no such view. @param {Page} page */
function namedView(page) {
  const implied = parameter("mutant") || parameter("file") ? "source" : "overview";
  return viewsOf(page).find(({ name }) => name === (parameter("view") || implied));
}

/** @type {(page: Page, shown: View) => Child[]} */
const topBar = (page, shown) => {
  const tabs = viewsOf(page).map((view) => {
    const href = addressOf({ ...lastVisits.get(view), view: view.name });
    return view.title && h("a", { href, "aria-current": view === shown && "page" }, view.title);
  });
  return [
    h("h1", {}, "Sievert ", h("span", { class: "aside" }, page.results().session)),
    h("nav", { "aria-label": "Views" }, tabs),
    page.tools?.(),
    themeButton(),
  ];
};

/** Every view of the results starts with the reasons not to trust them. @type {(results: Results) => Child} */
const doubts = ({ total, warnings }) => {
  const { shown, more } = paged("warnings", warnings, FIRST_WARNINGS);
  const callouts = shown.map((warning) => callout(h("b", {}, "Warning: "), message(warning)));
  return [total.caveat && callout(`${total.caveat}.`), callouts, more];
};

/** @type {(page: Page, view: View) => Child} */
const content = (page, view) => {
  const results = page.results();
  if (!RESULT_VIEWS.includes(view)) return view.show(results);
  if (results.mutants.length === 0) return [page.withoutMutants(), leftOut(results)];
  return [doubts(results), view.show(results)];
};

/** @param {Page} page */
function drawPage(page) {
  const named = namedView(page);
  const view = named ?? RESULT_VIEWS[0];
  if (named) lastVisits.set(view, allParameters());
  document.title = `${view.title ?? (parameter("file") || "Source")} · Sievert`;
  draw(part("top"), topBar(page, view));
  const unknown = !named && callout("There is no view called ", code(parameter("view")), ". This is the overview.");
  draw(part("view"), [unknown, h("div", { key: view.name }, content(page, view))]);
  page.drawRest?.();
}

/** @param {Page} page */
export function startPage(page) {
  restoreTheme();
  drawPageWith(() => drawPage(page));
  addEventListener("keydown", (event) => namedView(page)?.onKey?.(page.results(), event));
  // A browser may take an element under a docked panel to be in sight. This scroll heeds the page's `scroll-padding`.
  addEventListener("keyup", ({ key }) => {
    if (key === "Tab") document.activeElement?.scrollIntoView({ block: "nearest" });
  });
  followAddress((isFirstVisit) => {
    page.arrive?.();
    namedView(page)?.arrive?.(isFirstVisit);
  });
}
