// The kill matrix as a heat map: a row for each test and a column for each mutant, pooled where they do not fit.

import { amend, parameter } from "./address.js";
import { change } from "./change.js";
import { h, redraw } from "./dom.js";
import { mutantLink, placeOf, testName } from "./mutant.js";
import { paged } from "./paging.js";
import { columnOf, isLive, OUTCOMES, remembered } from "./results.js";
import { card, counted, field, menu, note, row } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./dom.js").Drawing} Drawing */
/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./results.js").Mutant} Mutant */
/** @typedef {import("./results.js").Test} Test */
/** @typedef {{ x: number, y: number }} Cell */
/** @typedef {{ columns: Mutant[][], rows: Test[][], share: (cell: Cell) => number, canvas: Drawing, about: string }} HeatMap */

const MOST_COLUMNS = 600;
const MOST_ROWS = 250;
const FIRST_DOMINATORS = 50;
const ORDERS = [
  ["", "most kills first"],
  ["place", "as in the project"],
];
/** @type {Record<string, Cell | undefined>} */
const MOVES = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

/** The cell under the pointer. It has a line of its own, so the chosen cell's link stays put. @type {Cell | null} */
let hovered = null;

/**
 * @template Item
 * @param {Item[]} items
 * @param {number} most
 */
function pools(items, most) {
  const size = Math.ceil(items.length / most);
  const pooled = [];
  for (let first = 0; first < items.length; first += size) pooled.push(items.slice(first, first + size));
  return pooled;
}

/** Only the opacity varies, so the map reads the same on either background. @type {(width: number, height: number, share: HeatMap["share"]) => Drawing} */
const paint = (width, height, share) => {
  const image = new ImageData(width, height);
  for (let y = 0; y < height; y += 1) {
    for (let x = 0; x < width; x += 1) {
      const heat = share({ x, y });
      image.data.set([34, 140, 90, heat > 0 ? 40 + 215 * heat : 0], 4 * (y * width + x));
    }
  }
  /** @type {(canvas: HTMLCanvasElement) => void} */
  const whenDrawn = (canvas) => canvas.getContext("2d")?.putImageData(image, 0, 0);
  return h("canvas", { width, height, style: `height: ${Math.min(420, Math.max(120, 20 * height))}px`, whenDrawn });
};

/** @type {(results: Results, mutantOrder?: number[], testOrder?: number[]) => HeatMap} */
const heatMapOf = remembered((results, mutantOrder, testOrder) => {
  const allMutants = mutantOrder?.map((index) => results.mutants[index]) ?? results.mutants;
  const allTests = testOrder?.map((index) => results.tests[index]) ?? results.tests;
  const mutants = allMutants.filter((mutant) => mutant.status === "killed" || isLive(mutant));
  const tests = allTests.filter(({ standing }) => standing === "usable");
  const columns = pools(mutants, MOST_COLUMNS);
  const rows = pools(tests, MOST_ROWS);
  /** The share of a cell's pairs that are kills. @param {Cell} cell */
  const share = ({ x, y }) => {
    let kills = 0;
    for (const test of rows[y]) {
      const outcomes = columnOf(test, results.mutants.length);
      for (const mutant of columns[x]) kills += Number(outcomes[mutant.index] >= OUTCOMES.killed);
    }
    return kills / (rows[y].length * columns[x].length);
  };
  const about = `${counted(tests.length, "test")} down, ${counted(mutants.length, "mutant")} across.`;
  return { columns, rows, share, about, canvas: paint(columns.length, rows.length, share) };
});

/** @type {(map: HeatMap, cell: Cell) => Cell} */
const within = ({ columns, rows }, { x, y }) => ({
  x: Math.max(0, Math.min(columns.length - 1, Math.floor(x) || 0)),
  y: Math.max(0, Math.min(rows.length - 1, Math.floor(y) || 0)),
});

/** @type {(map: HeatMap, event: MouseEvent) => Cell} */
const cellAt = (map, event) => {
  const box = /** @type {HTMLElement} */ (event.currentTarget).getBoundingClientRect();
  const x = ((event.clientX - box.left) / box.width) * map.columns.length;
  const y = ((event.clientY - box.top) / box.height) * map.rows.length;
  return within(map, { x, y });
};

/** @type {(map: HeatMap, cell: Cell) => string} */
const verdictAt = (map, cell) => {
  const isPooled = map.rows[cell.y].length * map.columns[cell.x].length > 1;
  if (isPooled) return `${Math.round(100 * map.share(cell))}% kills`;
  return map.share(cell) > 0 ? "Killed" : "Not killed";
};

/** @type {(pool: unknown[]) => string} */
const andMore = (pool) => (pool.length > 1 ? ` and ${pool.length - 1} more` : "");

/** @type {(map: HeatMap, cell: Cell) => Child} */
const readout = (map, cell) => {
  const tests = map.rows[cell.y];
  const mutants = map.columns[cell.x];
  return [
    h("b", {}, verdictAt(map, cell)),
    [": ", mutantLink(mutants[0]), " ", change(mutants[0]), andMore(mutants)],
    [", by ", h("span", { class: "test" }, testName(tests[0])), andMore(tests)],
  ];
};

/** @type {(map: HeatMap) => string} */
const pointerLine = (map) => {
  if (!hovered) return "Click a cell, or use the arrow keys.";
  const cell = within(map, hovered);
  return `Under the pointer: test ${map.rows[cell.y][0].name} on ${placeOf(map.columns[cell.x][0])} (${verdictAt(map, cell)})`;
};

/** @type {(map: HeatMap) => Child} */
const heatMap = (map) => {
  const chosen = within(map, { x: Number(parameter("x")), y: Number(parameter("y")) });
  /** @type {(cell: Cell) => void} */
  const choose = ({ x, y }) => amend({ x: String(x), y: String(y) });
  /** @type {(cell: Cell | null) => void} */
  const hover = (cell) => {
    hovered = cell;
    redraw();
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const move = MOVES[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    choose(within(map, { x: chosen.x + move.x, y: chosen.y + move.y }));
  };
  const width = 100 / map.columns.length;
  const height = 100 / map.rows.length;
  const cursor = `left: ${chosen.x * width}%; top: ${chosen.y * height}%; width: ${width}%; height: ${height}%`;
  const properties = {
    class: "heat",
    tabindex: 0,
    role: "group",
    "aria-label": "Kill matrix. The arrow keys move.",
    onkeydown,
    onclick: (/** @type {MouseEvent} */ event) => choose(cellAt(map, event)),
    onmousemove: (/** @type {MouseEvent} */ event) => hover(cellAt(map, event)),
    onmouseleave: () => hover(null),
  };
  return [
    note(map.about, " The stronger the shade, the more kills."),
    h("div", properties, map.canvas, h("div", { class: "cursor", style: cursor })),
    h("p", { class: "note pointer" }, pointerLine(map)),
    h("p", { class: "readout", "aria-live": "polite" }, readout(map, chosen)),
  ];
};

/** @type {(results: Results, found: import("./results.js").Subsumption) => Drawing} */
const dominators = (results, found) => {
  const { shown, more } = paged("rows", found.hardest, FIRST_DOMINATORS);
  const mutants = shown.map((index) => results.mutants[index]);
  const items = mutants.map((mutant) => h("li", {}, mutantLink(mutant), " ", change(mutant)));
  return card(
    counted(found.hardest.length, "dominator"),
    note(
      "Tests that kill these kill all the killed mutants. The hardest to kill come first. ",
      `Counting only them and the live ones, the score is ${found.percentage}.`,
    ),
    h("ul", { class: "dominators" }, items),
    more,
  );
};

/** @type {(results: Results) => Child} */
export const matrixView = (results) => {
  const found = results.subsumption;
  if (!found) {
    return card("Kill matrix", note("Not every test has met every mutant. A run in research mode fills the matrix."));
  }
  const isByPlace = parameter("order") === "place";
  const map = isByPlace
    ? heatMapOf(results, undefined, undefined)
    : heatMapOf(results, found.mutants_by_kills, results.tests_by_kills);
  const order = menu("matrix-order", ORDERS, isByPlace ? "place" : "", (value) =>
    amend({ order: value, x: "", y: "" }),
  );
  return [card("Kill matrix", row(field("Order", order)), heatMap(map)), dominators(results, found)];
};
