// All the state of a view is in the address's fragment, so that a reload, Back and a copied link all show the same.
// Where the reader was on the page is kept with that entry of the browser's history.

import { h, part, redraw } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./dom.js").Drawing} Drawing */
/** @typedef {Record<string, string>} Parameters An empty one is left out. */
/** @typedef {{ scroll: number, landmark?: { id: string, top: number }, link?: string | null }} Position */

/**
 * Browsers refuse a page that rewrites its address 100 or 200 times in ten seconds, as a held key would.
 * So after a burst of writes, the next ones are spaced out. Times are in milliseconds.
 */
const BURST = { writes: 50, period: 10_000 };
const BETWEEN_WRITES = 250;
/** The position is written once scrolling has paused for this long. */
const SCROLL_PAUSE = 100;

let parameters = new URLSearchParams(location.hash.slice(1));
/** The fragment as this module last saw or wrote it. */
let knownFragment = location.hash;
/** When the address was written within the period. @type {number[]} */
let recentWrites = [];
let pendingWrite = 0;

/** @type {(name: string) => string} */
export const parameter = (name) => parameters.get(name) ?? "";

/** @type {() => Parameters} */
export const allParameters = () => Object.fromEntries(parameters);

/** @type {(wanted: Parameters) => string} */
export const addressOf = (wanted) => `#${new URLSearchParams(Object.entries(wanted).filter(([, value]) => value))}`;

/** @type {(wanted: Parameters, ...children: Child[]) => Drawing} */
export const link = (wanted, ...children) => h("a", { href: addressOf(wanted) }, children);

/** Changes the present view's state, without a new entry in the history. @param {Parameters} changes */
export function amend(changes) {
  parameters = new URLSearchParams(addressOf({ ...allParameters(), ...changes }).slice(1));
  redraw();
  writeSoon();
}

/** Does what a link does. @param {Parameters} wanted */
export function goTo(wanted) {
  write();
  location.hash = addressOf(wanted);
}

function writeSoon() {
  const now = performance.now();
  recentWrites = recentWrites.filter((time) => time > now - BURST.period);
  const sinceLast = now - recentWrites[recentWrites.length - 1];
  if (recentWrites.length < BURST.writes || sinceLast >= BETWEEN_WRITES) write();
  else writeAfter(BETWEEN_WRITES - sinceLast);
}

/** @param {number} milliseconds */
function writeAfter(milliseconds) {
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(() => write(), milliseconds);
}

/** @param {Element | null} focused */
function write(focused = document.activeElement) {
  clearTimeout(pendingWrite);
  // The browser has gone to another entry, and the event that says so is on its way.
  if (location.hash !== knownFragment) return;
  recentWrites.push(performance.now());
  history.replaceState(position(focused), "", `${location.pathname}${location.search}${addressOf(allParameters())}`);
  knownFragment = location.hash;
}

/** The height of a long file is only estimated, so a landmark in view finds the place again. @type {(focused: Element | null) => Position} */
const position = (focused) => {
  const landmarks = [...document.querySelectorAll("[data-landmark]")];
  const inView = landmarks.find((element) => element.getBoundingClientRect().bottom > 0);
  return {
    scroll: scrollY,
    landmark: inView && { id: inView.id, top: inView.getBoundingClientRect().top },
    link: focused?.getAttribute("href"),
  };
};

/** @param {Position} earlier */
function returnTo({ scroll, landmark, link }) {
  const element = landmark && document.getElementById(landmark.id);
  element?.style.setProperty("content-visibility", "visible");
  scrollTo(0, element ? scrollY + element.getBoundingClientRect().top - landmark.top : scroll);
  const followed = [...part("view").querySelectorAll("a")].find((anchor) => anchor.getAttribute("href") === link);
  followed?.focus({ preventScroll: true });
}

/**
 * Draws the page, and again whenever the browser goes to another address.
 * @param {(isFirstVisit: boolean) => void} arrived Is called once the view is drawn.
 */
export function followAddress(arrived) {
  const arrive = () => {
    clearTimeout(pendingWrite);
    parameters = new URLSearchParams(location.hash.slice(1));
    knownFragment = location.hash;
    redraw();
    /** @type {Position | null} */
    const earlier = history.state;
    if (earlier) returnTo(earlier);
    else scrollTo(0, 0);
    arrived(!earlier);
  };
  const navigate = () => {
    part("view").focus({ preventScroll: true });
    arrive();
  };
  history.scrollRestoration = "manual";
  addEventListener("popstate", navigate);
  addEventListener("hashchange", () => {
    if (location.hash !== knownFragment) navigate();
  });
  addEventListener("scroll", () => writeAfter(SCROLL_PAUSE));
  addEventListener("click", ({ target }) => {
    const anchor = target instanceof Element && target.closest("a");
    if (anchor) write(anchor);
  });
  arrive();
}
