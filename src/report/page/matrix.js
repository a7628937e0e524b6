// The kill matrix as a heat map: a row for each test and a column for each mutant, pooled where they do not fit.

import { card, counted, field, fill, h, line, menu, note } from "./dom.js";
import { change, placeLink } from "./mutant.js";
import { columnOf, OUTCOMES, usableTests } from "./results.js";

/** @typedef {import("./results.js").Results} Results */

const MOST_COLUMNS = 600;
const MOST_ROWS = 250;

/**
 * @template Item
 * @param {Item[]} items
 * @param {number} most
 */
function pools(items, most) {
  const size = Math.ceil(items.length / most);
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

/** @type {(results: Results, isSorted: boolean) => HTMLElement[]} */
const heatMap = (results, isSorted) => {
  const mutants = results.mutants.filter(
    ({ status }) => status === "killed" || status === "survived" || status === "uncovered",
  );
  const [tests, count] = [usableTests(results), results.mutants.length];
  if (isSorted) {
    const kills = new Uint32Array(count);
    for (const test of tests) {
      for (const [index, code] of columnOf(test, count).entries()) kills[index] += Number(code >= OUTCOMES.killed);
    }
    mutants.sort((a, b) => kills[b.index] - kills[a.index]);
    tests.sort((a, b) => b.killed - a.killed);
  }
  const [columns, rows] = [pools(mutants, MOST_COLUMNS), pools(tests, MOST_ROWS)];
  /** @type {(x: number, y: number) => number} */
  const share = (x, y) => {
    let kills = 0;
    for (const test of rows[y]) {
      const column = columnOf(test, count);
      for (const mutant of columns[x]) kills += Number(column[mutant.index] >= OUTCOMES.killed);
    }
    return kills / (rows[y].length * columns[x].length);
  };
  // Only the opacity varies, so the map reads the same in any colour and on either background.
  const image = new ImageData(columns.length, rows.length);
  for (let cell = 0; cell < columns.length * rows.length; cell += 1) {
    const heat = share(cell % columns.length, Math.floor(cell / columns.length));
    image.data.set([34, 140, 90, heat && 40 + 215 * heat], 4 * cell);
  }
  const height = Math.min(500, Math.max(120, 20 * rows.length));
  const canvas = h("canvas", { width: image.width, height: image.height, style: `height: ${height}px` });
  canvas.getContext("2d")?.putImageData(image, 0, 0);

  const [cursor, readout] = [
    h("div", { className: "cursor" }),
    h("p", { className: "readout", "aria-live": "polite" }),
  ];
  const map = h(
    "div",
    { className: "heat", tabIndex: 0, role: "group", "aria-label": "Kill matrix. The arrow keys move." },
    canvas,
    cursor,
  );
  let [x, y] = [0, 0];
  /** @type {(column: number, row: number) => void} */
  const point = (column, row) => {
    [x, y] = [Math.max(0, Math.min(columns.length - 1, column)), Math.max(0, Math.min(rows.length - 1, row))];
    const [width, tall, [mutant], [test]] = [100 / columns.length, 100 / rows.length, columns[x], rows[y]];
    cursor.style.cssText = `left: ${x * width}%; top: ${y * tall}%; width: ${width}%; height: ${tall}%`;
    /** @type {(pool: unknown[]) => string} */
    const more = (pool) => (pool.length > 1 ? ` and ${pool.length - 1} more` : "");
    const pooled = rows[y].length * columns[x].length > 1 && `${Math.round(100 * share(x, y))}% kills`;
    const verdict = h("b", {}, pooled || (share(x, y) ? "Killed" : "Not killed"));
    fill(readout, [
      verdict,
      `: test ${test.name}${more(rows[y])} on `,
      placeLink(mutant),
      " ",
      change(mutant),
      more(columns[x]),
    ]);
  };
  canvas.onpointerdown = canvas.onpointermove = ({ offsetX, offsetY }) =>
    point(
      Math.floor((offsetX / canvas.clientWidth) * columns.length),
      Math.floor((offsetY / canvas.clientHeight) * rows.length),
    );
  map.onkeydown = (event) => {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    point(x + move[0], y + move[1]);
  };
  point(0, 0);
  const about = `${counted(tests.length, "test")} down, ${counted(mutants.length, "mutant")} across. The stronger the shade, the more kills.`;
  return [note(about), map, readout];
};

/** @param {Results} results */
export function matrixView(results) {
  const found = results.subsumption;
  if (!found)
    return [card("Kill matrix", note("Not every test has met every mutant. A run in research mode fills the matrix."))];
  const [order, body] = [
    menu([
      ["kills", "most kills first"],
      ["place", "as in the project"],
    ]),
    h("div"),
  ];
  order.onchange = () => fill(body, heatMap(results, order.value === "kills"));
  fill(body, heatMap(results, true));
  const firsts = new Set(found.dominators.slice(0, 200).map(([id]) => id));
  const hardest = results.mutants
    .filter(({ id }) => firsts.has(id))
    .map((mutant) => h("li", {}, placeLink(mutant), " ", change(mutant)));
  const about = `Tests that kill these kill all the killed mutants. Counting only them and the live ones, the score is ${found.percentage}.`;
  return [
    card("Kill matrix", line(field("Order", order)), body),
    card(counted(found.dominators.length, "dominator"), note(about), h("ul", { className: "plain" }, hardest)),
  ];
}
