// The bar at the top, and the choice of view by the address's fragment.

import { operatorsView, testsView } from "./charts.js";
import { button, card, fill, h, link, note, part } from "./dom.js";
import { mutantsView, survivorsView } from "./lists.js";
import { matrixView } from "./matrix.js";
import { overviewView } from "./overview.js";
import { sourceView } from "./source.js";

/** @typedef {import("./results.js").Results} Results */
/** @typedef {{ title?: string, show: (place: URLSearchParams) => HTMLElement[] | Promise<HTMLElement[]> }} View */

export const app = {
  /** @type {Results | null} */
  results: null,
  /** More for the bar at the top. @type {HTMLElement[]} */
  tools: [],
  /** Stands in for a view while there are no mutants. */
  empty: () => [card("No mutants", note("This test session has none."))],
};

/** @type {(title: string | undefined, view: (results: Results, place: URLSearchParams) => HTMLElement[]) => View} */
const ofResults = (title, view) => ({
  title,
  show: (place) => (app.results?.mutants.length ? view(app.results, place) : app.empty()),
});

/** One without a title has no tab. @type {Map<string, View>} */
export const views = new Map([
  ["overview", ofResults("Overview", overviewView)],
  ["survivors", ofResults("Survivors", survivorsView)],
  ["mutants", ofResults("Mutants", mutantsView)],
  ["operators", ofResults("Operators", operatorsView)],
  ["tests", ofResults("Tests", testsView)],
  ["matrix", ofResults("Matrix", matrixView)],
  ["source", ofResults(undefined, sourceView)],
]);

const switchTheme = () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};

/** Counts renderings, so that a slow view does not replace a later one. */
let turn = 0;

const sessionName = h("span", { className: "aside" });

/** It is made once, so that it keeps the focus and loses no click while results come in. */
function fillTopBar() {
  const tabs = [...views].filter(([, { title }]) => title).map(([name, { title }]) => link({ view: name }, title));
  const theme = button("◐", switchTheme, "quiet");
  theme.ariaLabel = theme.title = "Light or dark";
  fill(part("top"), [
    h("h1", {}, "Sievert", sessionName),
    h("nav", { "aria-label": "Views" }, tabs),
    ...app.tools,
    theme,
  ]);
}

export async function render() {
  if (turn === 0) fillTopBar();
  turn += 1;
  const [place, own] = [new URLSearchParams(location.hash.slice(1)), turn];
  const view = views.get(place.get("view") ?? "") ?? [...views.values()][0];
  sessionName.textContent = app.results?.session ?? "";
  document.title = `${view.title ?? place.get("file")} · Sievert`;
  const shown = view.show(place);
  const content = shown instanceof Promise ? await shown : shown;
  if (own !== turn) return;
  fill(part("view"), content);
  for (const tab of part("top").querySelectorAll("a")) tab.ariaCurrent = tab.text === view.title ? "page" : null;
}

window.addEventListener("hashchange", () => {
  window.scrollTo(0, 0);
  part("view").focus({ preventScroll: true });
  render();
});
