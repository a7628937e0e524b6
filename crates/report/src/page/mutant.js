// One mutant: what it changes, and what the tests made of it.

import { link } from "./address.js";
import { change, diff } from "./change.js";
import { badge } from "./charts.js";
import { h } from "./dom.js";
import { paged } from "./paging.js";
import { columnOf, OUTCOMES, usableTests } from "./results.js";
import { code, counted, note, sentence } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./dom.js").Drawing} Drawing */
/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./results.js").Mutant} Mutant */
/** @typedef {import("./results.js").Test} Test */

const FIRST_TESTS = 8;

/** @type {{ name: string, title: string, holds: (outcome: number) => boolean }[]} */
const MEETINGS = [
  { name: "killers", title: "Killed by", holds: (outcome) => outcome >= OUTCOMES.killed },
  { name: "passed", title: "Ran, and passed, in", holds: (outcome) => outcome === OUTCOMES.passed },
  { name: "reached", title: "Reached, but never differed, in", holds: (outcome) => outcome === OUTCOMES.uninfected },
];

/** What the UI adds below a mutant. @type {((mutant: Mutant) => Child)[]} */
export const mutantActions = [];

/** @type {(mutant: Mutant) => string} */
export const placeOf = (mutant) => `${mutant.file.path}:${mutant.line}`;

/** A long path may break after any of its folders. @param {Mutant} mutant */
export function mutantLink(mutant) {
  const pieces = placeOf(mutant).split(/(?<=\/)/);
  const text = pieces.map((piece, index) => [index > 0 && h("wbr"), piece]);
  return link({ view: "source", file: mutant.file.path, mutant: mutant.id }, text);
}

/** One of Sievert's messages, with its quoted parts as code and its mutants' ids as links. @type {(text: string) => Child} */
export const message = (text) =>
  text.split(/(`[^`]*`|\b[0-9a-f]{12}\b)/).map((piece, index) => {
    if (index % 2 === 0) return piece;
    return piece.startsWith("`") ? code(piece.slice(1, -1)) : link({ view: "source", mutant: piece }, piece);
  });

/** A test's name. A case also shows its arguments, input and label. @type {(test: Test) => Child} */
export const testName = (test) => {
  if (!test.case) return test.name;
  const { arguments: words, input, label } = test.case;
  return [
    `Case ${test.name}: `,
    words ? code(words) : h("span", { class: "faint" }, "no arguments"),
    input && [h("span", { class: "faint" }, " input "), code(input)],
    label && [" ", h("i", {}, label)],
  ];
};

/** @type {(test: Test, mutant: Mutant) => Child} */
const failedParts = (test, mutant) =>
  test.killed_in[mutant.index]?.map((part, index) => [index === 0 ? " in " : ", ", code(part)]);

/** The tests that met it, by what they saw. @type {(results: Results, mutant: Mutant) => Child} */
const meetings = (results, mutant) =>
  MEETINGS.map(({ name, title, holds }) => {
    const tests = usableTests(results).filter((test) => holds(columnOf(test, results.mutants.length)[mutant.index]));
    if (tests.length === 0) return null;
    const { shown, more } = paged(`${name}-${mutant.id}`, tests, FIRST_TESTS);
    const items = shown.map((test) => h("li", {}, testName(test), failedParts(test, mutant)));
    const heading = h("p", { class: "caption" }, `${title} ${counted(tests.length, "test")}`);
    return [heading, h("ul", { class: "tests" }, items), more];
  });

/** @type {(results: Results, mutant: Mutant, withAdvice: boolean) => Drawing} */
const body = (results, mutant, withAdvice) => {
  const { advice, reason, twin, cause } = mutant;
  const marked = cause ? "Killed, and yet marked as equivalent" : "Equivalent";
  const facts = [placeOf(mutant), mutant.operator, `in ${mutant.function}`, cause && `killed by ${cause}`, mutant.id];
  return h(
    "div",
    {},
    diff(mutant),
    withAdvice && advice !== undefined && h("p", {}, sentence(`${mutant.status}: ${results.advice[advice]}`)),
    reason !== undefined && h("p", {}, `${marked}: ${reason || "no reason was given"}.`),
    twin && h("p", {}, message(`Duplicate: it compiles to the same code as ${twin}.`)),
    meetings(results, mutant),
    note(facts.filter(Boolean).join(" · ")),
    mutantActions.map((action) => action(mutant)),
  );
};

/**
 * A line that opens to show all about the mutant. The caller keeps whether it is open in the address.
 * @param {Results} results
 * @param {Mutant} mutant
 * @param {{ isOpen: boolean, toggle: () => void, withAdvice: boolean }} options
 */
export function mutantDetails(results, mutant, { isOpen, toggle, withAdvice }) {
  /** @param {Event} event */
  const onclick = (event) => {
    event.preventDefault();
    toggle();
  };
  return h(
    "details",
    { key: mutant.id, class: "mutant", open: isOpen, "data-id": mutant.id },
    h("summary", { onclick }, badge(mutant.status, mutant.diagnosis ?? mutant.status), change(mutant)),
    isOpen && body(results, mutant, withAdvice),
  );
}
