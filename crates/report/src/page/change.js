// What a mutant changes: in a line, and as a diff. Long text is cut around the difference, with … where it is cut.

import { h } from "./dom.js";
import { lineOf, lineStarts } from "./results.js";
import { code } from "./widgets.js";

/** @typedef {import("./dom.js").Drawing} Drawing */
/** @typedef {import("./results.js").Mutant} Mutant */

/** How many characters a change on one line shows of each side. */
const BRIEF = 70;
/** How many unchanged characters a diff shows on each side of the difference, and how many that differ. */
const CONTEXT = 80;
const LONGEST_DIFFERENCE = 600;

/** @type {(a: string, b: string) => number} */
const sameStart = (a, b) => {
  let count = 0;
  while (count < a.length && a[count] === b[count]) count += 1;
  return count;
};

/** @type {(a: string, b: string) => number} */
const sameEnd = (a, b) => {
  let count = 0;
  while (count < a.length && a[a.length - 1 - count] === b[b.length - 1 - count]) count += 1;
  return count;
};

/** A cut drops the word or number that it would split. @type {(text: string, most: number) => string} */
const keepStart = (text, most) => {
  if (text.length <= most) return text;
  const kept = text.slice(0, Math.max(0, most));
  return `${/\w/.test(text[kept.length]) ? kept.replace(/\b\w{1,20}$/, "") : kept}…`;
};

/** @type {(text: string, most: number) => string} */
const keepEnd = (text, most) => {
  if (text.length <= most) return text;
  const from = text.length - Math.max(0, most);
  const kept = text.slice(from);
  return `…${/\w/.test(text[from - 1]) ? kept.replace(/^\w{1,20}\b/, "") : kept}`;
};

/** @type {(text: string) => string} */
export const oneLine = (text) => text.trim().replace(/\s+/g, " ");

/** The changed text before and after, each on one line. A deletion has no after. @param {Mutant} mutant */
export function sidesOf({ file, edits }) {
  const [start, end, text] = edits[0];
  const after = oneLine(text);
  return { before: oneLine(file.text.slice(start, end)), after: /^(;|\{ ?\})?$/.test(after) ? null : after };
}

/** The change on one line. @param {Mutant} mutant */
export function change(mutant) {
  const { before, after } = sidesOf(mutant);
  if (after === null) return h("span", { class: "change" }, code(keepStart(before, BRIEF)), " deleted");
  const longest = Math.max(before.length, after.length);
  const skipped = Math.max(0, Math.min(sameStart(before, after) - BRIEF / 2, longest - BRIEF));
  /** @type {(text: string) => Drawing} */
  const side = (text) => code(keepStart(keepEnd(text, text.length - skipped), BRIEF + 1));
  return h("span", { class: "change" }, side(before), " → ", side(after));
}

/**
 * One side of a diff. The edited text is shaded, and the part of it that differs from `other` is in bold.
 * @param {"del" | "ins"} tag
 * @param {{ line: number, left: string, right: string }} around The rest of the lines that the edit is on.
 * @param {string} edited
 * @param {string} other
 */
function diffSide(tag, { line, left, right }, edited, other) {
  const headLength = sameStart(edited, other);
  const tailLength = sameEnd(edited.slice(headLength), other.slice(headLength));
  const head = edited.slice(0, headLength);
  const tail = edited.slice(edited.length - tailLength);
  const difference = keepStart(edited.slice(headLength, edited.length - tailLength), LONGEST_DIFFERENCE);
  const text = code(
    head.length <= CONTEXT && keepEnd(left, CONTEXT - head.length),
    h(tag, {}, keepEnd(head, CONTEXT), h("b", {}, difference), keepStart(tail, CONTEXT)),
    tail.length <= CONTEXT && keepStart(right, CONTEXT - tail.length),
  );
  return h("div", { class: tag }, h("span", { class: "sign" }, `${line} ${tag === "del" ? "−" : "+"}`), text);
}

/** An edit keeps the number of lines, so the old and the new pair up. @param {Mutant} mutant */
export function diff({ file, edits }) {
  const starts = lineStarts(file);
  const pairs = edits.map(([start, end, text]) => {
    const line = lineOf(file, start);
    const lineStart = file.text.slice(starts[line - 1], start);
    const indent = /^[ \t]*/.exec(lineStart)?.[0] ?? "";
    const right = file.text.slice(end, starts[lineOf(file, end)]).trimEnd();
    const around = { line, left: lineStart.slice(indent.length), right };
    /** @type {(lines: string) => string} */
    const tidy = (lines) => {
      const unindented = lines.replaceAll("\r", "").replaceAll(`\n${indent}`, "\n");
      // The blank lines that keep the numbering would only push the rest out of sight.
      return unindented.replace(/\n\s*\n/g, "\n").replace(/\n\s*$/, "");
    };
    const before = tidy(file.text.slice(start, end));
    const after = tidy(text);
    return [diffSide("del", around, before, after), diffSide("ins", around, after, before)];
  });
  return h("div", { class: "diff" }, pairs);
}
