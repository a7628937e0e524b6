// One mutant: what it changes, and what the tests made of it.

import { badge } from "./charts.js";
import { counted, h, link, note, visible } from "./dom.js";
import { columnOf, lineOf, lineStarts, OUTCOMES, usableTests } from "./results.js";

/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./results.js").Mutant} Mutant */

const MOST_TESTS = 30;
const BRIEF = 70;

/** What the UI adds below a mutant. @type {((mutant: Mutant) => HTMLElement)[]} */
export const mutantActions = [];

/** @type {(mutant: Mutant) => HTMLElement} */
export const placeLink = (mutant) =>
  link(
    { view: "source", file: mutant.file.path, mutant: mutant.id },
    `${mutant.file.path}:${lineOf(mutant.file, mutant.focus)}`,
  );

/** The change on one line. @type {(mutant: Mutant) => HTMLElement} */
export const change = (mutant) => {
  const [start, end, text] = mutant.edits[0];
  const [before, after] = [mutant.file.text.slice(start, end), text].map((it) =>
    visible(it.trim().replace(/\s+/g, " ")),
  );
  const isDeletion = /^(;|\{ ?\})?$/.test(after);
  const from = isDeletion ? 0 : Math.max(0, Math.min(sameStart(before, after) - BRIEF / 2, before.length - BRIEF));
  /** @type {(text: string) => string} */
  const cut = (text) =>
    `${from > 0 ? "…" : ""}${text.slice(from, from + BRIEF)}${text.length > from + BRIEF ? "…" : ""}`;
  const result = isDeletion ? [" deleted"] : [" → ", h("code", {}, cut(after))];
  return h("span", { className: "change" }, h("code", {}, cut(before)), result);
};

/** @type {(a: string, b: string) => number} */
const sameStart = (a, b) => {
  let count = 0;
  while (count < a.length && a[count] === b[count]) count += 1;
  return count;
};

/** An edit keeps the number of lines, so the old and the new pair up. @type {(mutant: Mutant) => HTMLElement} */
const diff = ({ file, edits }) => {
  const rows = edits.flatMap(([start, end, text]) => {
    const [first, starts] = [lineOf(file, start), lineStarts(file)];
    const [before, after] = [
      file.text.slice(starts[first - 1], start),
      file.text.slice(end, starts[lineOf(file, end)]).trimEnd(),
    ];
    const indent = /^[ \t]*/.exec(before)?.[0] ?? "";
    /** @type {(tag: "del" | "ins", sign: string, changed: string) => HTMLElement} */
    const side = (tag, sign, changed) => {
      const lines = changed
        .replaceAll("\r", "")
        .replaceAll(`\n${indent}`, "\n")
        .replace(/\n\s*$/, "");
      const code = h("code", {}, visible(before.slice(indent.length)), h(tag, {}, visible(lines)), visible(after));
      return h("div", { className: tag }, h("span", { className: "sign" }, `${first} ${sign}`), code);
    };
    return [side("del", "−", file.text.slice(start, end)), side("ins", "+", text)];
  });
  return h("div", { className: "diff" }, rows);
};

/** @type {(results: Results, mutant: Mutant) => HTMLElement[]} */
const meetings = (results, mutant) => {
  /** @type {[string, (code: number) => boolean][]} */
  const kinds = [
    ["Killed by", (code) => code >= OUTCOMES.killed],
    ["Ran, and passed, in", (code) => code === OUTCOMES.passed],
    ["Reached, but never differed, in", (code) => code === OUTCOMES.uninfected],
  ];
  return kinds.flatMap(([title, holds]) => {
    const tests = usableTests(results).filter((test) => holds(columnOf(test, results.mutants.length)[mutant.index]));
    const names = tests
      .slice(0, MOST_TESTS)
      .map((test) => h("li", { title: test.arguments ?? "" }, visible(test.name)));
    const more = tests.length > MOST_TESTS && h("li", {}, `and ${tests.length - MOST_TESTS} more`);
    return tests.length
      ? [h("h3", {}, `${title} ${counted(tests.length, "test")}`), h("ul", { className: "chips" }, names, more)]
      : [];
  });
};

/** A line that opens to show all about the mutant. @type {(results: Results, mutant: Mutant, open?: boolean) => HTMLElement} */
export const mutantDetails = (results, mutant, open = false) => {
  const summary = h("summary", {}, badge(mutant.status, mutant.diagnosis ?? mutant.status), change(mutant));
  const details = h("details", { className: "mutant", open, "data-id": mutant.id }, summary);
  const show = () => {
    if (!details.open || details.children.length > 1) return;
    const facts = [mutant.operator, `in ${mutant.function}`, mutant.cause && `killed by ${mutant.cause}`, mutant.id];
    const remarks = [
      mutant.advice !== undefined && `${mutant.status}: ${results.advice[mutant.advice]}`,
      mutant.reason !== undefined && `equivalent: ${mutant.reason || "no reason was given"}`,
      mutant.twin && `duplicate: it compiles to the same code as ${mutant.twin}`,
    ].map((remark) => remark && h("p", {}, `${remark[0].toUpperCase()}${remark.slice(1)}.`));
    const actions = mutantActions.map((action) => action(mutant));
    details.append(
      h("div", {}, diff(mutant), remarks, meetings(results, mutant), note(facts.filter(Boolean).join(" · ")), actions),
    );
  };
  details.addEventListener("toggle", show);
  show();
  return details;
};
