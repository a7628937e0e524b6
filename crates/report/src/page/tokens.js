// Splits a source file into tokens, and finds the mutants at each.

import { parameter } from "./address.js";
import { passes, presentFilter } from "./filter.js";
import { remembered, STATUSES } from "./results.js";

/** @typedef {import("./results.js").Results} Results */
/** @typedef {import("./results.js").Mutant} Mutant */
/** @typedef {import("./results.js").SourceFile} SourceFile */

/** @typedef {{ text: string, start: number, kind: string }} Piece A token, or the part of one that lies on a line. */
/** @typedef {{ index: number, text: string, line: number, mutants: Mutant[] }} Token One with mutants, the most urgent first. */
/** @typedef {{ pieces: (Piece & { token?: Token })[], mutants: Mutant[] }} Line */
/** @typedef {{ lines: Line[], tokens: Token[] }} Layout */

/**
 * What the source view shows.
 * @typedef {Layout & { file: SourceFile, mutant?: Mutant, token?: Token, isFilteredOut: boolean }} Listing
 */

const KEYWORDS = new Set(
  `auto bool break case char const continue default do double else enum extern false float for goto if inline int long
  register return short signed sizeof static struct switch true typedef union unsigned void volatile while`.split(
    /\s+/,
  ),
);

const JAVA_KEYWORDS = new Set(
  `abstract assert boolean byte catch class extends final finally implements import instanceof interface new null package
  private protected public record super synchronized this throw throws try var yield`.split(/\s+/),
);

const CPP_KEYWORDS = new Set(
  `catch class co_await co_return co_yield concept consteval constexpr decltype delete explicit friend namespace new
  noexcept nullptr operator override private protected public requires template this throw try typename using
  virtual`.split(/\s+/),
);

/** By language. */
const FURTHER_KEYWORDS = new Map([
  ["java", JAVA_KEYWORDS],
  ["cpp", CPP_KEYWORDS],
]);

/** @type {(word: string, file: SourceFile) => boolean} */
const isKeyword = (word, file) => KEYWORDS.has(word) || (FURTHER_KEYWORDS.get(file.language)?.has(word) ?? false);

const TOKEN = new RegExp(
  [
    /(?<comment>\/\/[^\n]*|\/\*[\s\S]*?\*\/)/,
    /(?<string>"""\s*\n(?:\\[\s\S]|[^\\])*?"""|"(?:\\[\s\S]|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')/,
    /(?<keyword>#[ \t]*\w+)/,
    /(?<literal>\.?\d(?:[eEpP][+-]|[\w.])*)/,
    /\w+|->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!:])=?|[ \t]+|[\s\S]/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gu",
);

/** By line. @type {(file: SourceFile) => Piece[][]} */
const piecesOf = remembered((file) => {
  /** @type {Piece[][]} */
  const lines = [[]];
  for (const match of file.text.matchAll(TOKEN)) {
    const groups = match.groups ?? {};
    const kind = isKeyword(match[0], file) ? "keyword" : (Object.keys(groups).find((name) => groups[name]) ?? "");
    let start = match.index;
    for (const [index, text] of match[0].split("\n").entries()) {
      if (index > 0) lines.push([]);
      lines[lines.length - 1].push({ text, start, kind });
      start += text.length + 1;
    }
  }
  return lines;
});

/** @type {(mutants: Mutant[]) => Mutant[]} */
const mostUrgentFirst = (mutants) =>
  mutants.toSorted((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status) || a.index - b.index);

/** @type {(file: SourceFile, mutants: Mutant[]) => Layout} */
const layOut = (file, mutants) => {
  const inOrder = mutants.toSorted((a, b) => a.anchor - b.anchor);
  let next = 0;
  /** Takes the mutants that stand before the end of `piece`. @type {(piece: Piece) => Mutant[]} */
  const take = ({ text, start }) => {
    const first = next;
    while (text.trim() && next < inOrder.length && inOrder[next].anchor < start + text.length) next += 1;
    return inOrder.slice(first, next);
  };
  /** @type {Token[]} */
  const tokens = [];
  const lines = piecesOf(file).map((plainPieces, index) => {
    const first = next;
    const pieces = plainPieces.map((piece) => {
      const own = take(piece);
      if (own.length === 0) return piece;
      const token = { index: tokens.length, text: piece.text, line: index + 1, mutants: mostUrgentFirst(own) };
      tokens.push(token);
      return { ...piece, token };
    });
    return { pieces, mutants: mostUrgentFirst(inOrder.slice(first, next)) };
  });
  return { lines, tokens };
};

/** @type {(results: Results, file: SourceFile, status: string, operator: string, search: string, extra?: Mutant) => Layout} */
const filteredLayout = remembered((results, file, status, operator, search, extra) => {
  const isWanted = passes({ status, operator, search });
  const mutants = results.mutants.filter((mutant) => mutant.file === file && (mutant === extra || isWanted(mutant)));
  return layOut(file, mutants);
});

/** The mutants whose ids start as the address says. @param {Results} results */
export function namedMutants(results) {
  const start = parameter("mutant").trim().toLowerCase();
  return start ? results.mutants.filter(({ id }) => id.startsWith(start)) : [];
}

/**
 * The file that the address names, or that its mutant is in. That mutant is shown whatever the filter says.
 * @type {(results: Results) => Listing | null}
 */
export const listingOf = (results) => {
  const named = namedMutants(results);
  const mutant = named.length === 1 ? named[0] : undefined;
  const file = mutant?.file ?? results.files.find(({ path }) => path === parameter("file"));
  if (!file) return null;
  const filter = presentFilter();
  const isFilteredOut = mutant !== undefined && !passes(filter)(mutant);
  const extra = isFilteredOut ? mutant : undefined;
  const { lines, tokens } = filteredLayout(results, file, filter.status, filter.operator, filter.search, extra);
  const token = mutant && tokens.find(({ mutants }) => mutants.includes(mutant));
  return { file, lines, tokens, mutant, token, isFilteredOut };
};
