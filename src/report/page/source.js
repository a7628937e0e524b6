// A highlighted source file, in which each token that a mutant changes can be chosen.

import { tallyBar } from "./charts.js";
import { button, card, counted, fill, h, line, note, paged, visible } from "./dom.js";
import { filterBar, passes } from "./lists.js";
import { mutantDetails } from "./mutant.js";
import { lineOf, SIGNS, STATUSES } from "./results.js";

/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./results.js").Mutant} Mutant */
/** @typedef {import("./results.js").SourceFile} SourceFile */
/** @typedef {{ text: string, start: number, kind: string }} Piece */

/** Lines are laid out in blocks of this many, each only when it comes into view. */
const BLOCK = 100;
const KEYWORDS = new Set(
  `auto bool break case char const continue default do double else enum extern false float for goto if inline int long register
  return short signed sizeof static struct switch true typedef union unsigned void volatile while`.split(/\s+/),
);
const TOKEN =
  /(?<comment>\/\/.*|\/\*[\s\S]*?\*\/)|(?<string>"(?:\\[\s\S]|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|(?<keyword>#[ \t]*\w+)|(?<literal>\.?\d(?:[eEpP][+-]|[\w.])*)|\w+|->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!:])=?|[ \t]+|[\s\S]/gu;

/** By line: its tokens, or the parts of them that lie on it. @type {(file: SourceFile) => Piece[][]} */
const tokenLines = (file) => {
  /** @type {Piece[][]} */
  const lines = [[]];
  for (const match of file.text.matchAll(TOKEN)) {
    const groups = match.groups ?? {};
    const kind = KEYWORDS.has(match[0]) ? "keyword" : (Object.keys(groups).find((name) => groups[name]) ?? "");
    let start = match.index;
    match[0].split("\n").forEach((text, index) => {
      if (index > 0) lines.push([]);
      if (text) lines[lines.length - 1].push({ text, start, kind });
      start += text.length + 1;
    });
  }
  return lines;
};

/** @type {(mutants: Mutant[]) => Mutant[]} */
const mostUrgentFirst = (mutants) => mutants.sort((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));

/** @type {(results: Results, place: URLSearchParams) => HTMLElement[]} */
export const sourceView = (results, place) => {
  const file = results.files.find((file) => file.path === place.get("file"));
  const tally = results.tree.find((node) => node.parts.join("/") === file?.path)?.tally;
  if (!file || !tally) return [card("No such file", note("This test session has no mutant in it."))];
  const [lines, own] = [tokenLines(file), results.mutants.filter((mutant) => mutant.file === file)];
  own.sort((a, b) => a.focus - b.focus);
  const [code, panel] = [
    h("div", { className: "code" }),
    h("aside", { className: "card panel", "aria-label": "Mutants at the chosen place" }),
  ];
  /** @type {{ mark: HTMLElement, mutants: Mutant[] }[]} */
  let marks = [];
  let chosen = -1;

  /** @type {(index: number, id?: string) => void} */
  const choose = (index, id = marks[index].mutants[0].id) => {
    const { mark, mutants } = marks[index];
    marks[chosen]?.mark.removeAttribute("aria-current");
    mark.setAttribute("aria-current", "true");
    chosen = index;
    const [list, ordered] = [h("div"), [...mutants].sort((a, b) => Number(b.id === id) - Number(a.id === id))];
    const more = paged(list, ordered, (mutant) => mutantDetails(results, mutant, mutant.id === id), 40);
    fill(panel, [
      h("h2", {}, `${counted(mutants.length, "mutant")} on line ${lineOf(file, mutants[0].focus)}`),
      list,
      more,
    ]);
    history.replaceState(null, "", `#${new URLSearchParams({ view: "source", file: file.path, mutant: id })}`);
  };
  /** @type {(index: number, id?: string) => void} */
  const visit = (index, id) => {
    if (!marks[index]) return;
    choose(index, id);
    marks[index].mark.scrollIntoView({ block: "center" });
    marks[index].mark.focus({ preventScroll: true });
  };
  /** To the next live mutant, or to the next of any kind if none is alive. @type {(direction: number) => void} */
  const step = (direction) => {
    const live = marks.flatMap(({ mutants }, index) => (mutants[0].diagnosis ? [index] : []));
    const stops = live.length ? live : [...marks.keys()];
    if (direction < 0) stops.reverse();
    visit(stops.find((index) => (index - chosen) * direction > 0) ?? stops[0]);
  };

  const update = () => {
    const left = own.filter(passes).reverse();
    [marks, chosen] = [[], -1];
    const rows = lines.map((pieces, index) => {
      const first = marks.length;
      const content = pieces.map(({ text, start, kind }) => {
        const [shown, mutants] = [visible(text.replace(/\r$|^\ufeff/, "")), /** @type {Mutant[]} */ ([])];
        while (text.trim() && left.length && left[left.length - 1].focus < start + text.length)
          mutants.push(...left.splice(-1));
        if (!mutants.length) return kind ? h("span", { className: kind }, shown) : shown;
        const [{ status }, number] = [mostUrgentFirst(mutants)[0], marks.length];
        const title = `${counted(mutants.length, "mutant")}; ${mutants.filter((it) => it.status === status).length} ${status}`;
        const mark = h(
          "button",
          { type: "button", className: `mark ${status} ${kind}`, title, onclick: () => choose(number) },
          shown,
        );
        marks.push({ mark, mutants });
        return mark;
      });
      const all = mostUrgentFirst(marks.slice(first).flatMap(({ mutants }) => mutants));
      const status = all[0]?.status;
      const count = status && `${SIGNS[status]} ${all.filter((mutant) => mutant.status === status).length}`;
      const margin = [
        h("span", { className: "place" }, index + 1),
        h("span", { className: "count", title: status ?? "" }, count),
      ];
      return h("div", { className: `line ${status ?? ""}` }, margin, h("code", {}, content));
    });
    const blocks = Array.from({ length: Math.ceil(rows.length / BLOCK) }, (_, index) =>
      rows.slice(index * BLOCK, (index + 1) * BLOCK),
    );
    fill(
      code,
      blocks.map((block) => h("div", { className: "block", style: `--lines: ${block.length}` }, block)),
    );
    fill(panel, [
      h("h2", {}, "Mutants"),
      note("Choose an underlined token. The keys N and P go to the next and previous live mutant."),
    ]);
  };

  const tools = filterBar(results, update);
  tools.append(
    line(
      button("Previous", () => step(-1)),
      button("Next", () => step(1)),
    ),
  );
  const head = card(file.path, h("div", { className: "scored" }, h("b", {}, tally.score), tallyBar(tally)), tools);
  const whole = h("div", {}, head, h("div", { className: "split" }, code, panel));
  document.onkeydown = (event) => {
    const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
    const direction = { n: 1, p: -1 }[event.key.toLowerCase()];
    if (whole.isConnected && direction && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey)
      step(direction);
  };
  const wanted = place.get("mutant") ?? "";
  queueMicrotask(() =>
    visit(
      marks.findIndex(({ mutants }) => mutants.some(({ id }) => id === wanted)),
      wanted,
    ),
  );
  return [whole];
};
