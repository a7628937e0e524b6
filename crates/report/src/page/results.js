// The results of a test session, as `report/html/data.rs` writes them.

/** @typedef {"pending" | "killed" | "survived" | "uncovered" | "equivalent" | "anomalous" | "inactive"} Status */

/**
 * `range` and `caveat` are there while the score is partial.
 * @typedef {Record<Status, number> & { mutants: number, score: string, range: string | null, caveat: string | null }} Tally
 */

/** @typedef {[start: number, end: number, text: string]} Edit */
/** @typedef {{ diagnosis?: string, advice?: number, reason?: string, twin?: string }} Notes */
/** @typedef {[string, string, number, string, number, Edit[], Status, boolean, string | null, Notes, number]} Packed */
/** @typedef {{ path: string, language: string, text: string, starts?: number[] }} SourceFile */
/** @typedef {{ arguments: string, input: string, output: string, label: string }} CaseSummary */

/**
 * @typedef {object} Mutant
 * @property {number} index
 * @property {string} id
 * @property {string} operator
 * @property {SourceFile} file
 * @property {string} function
 * @property {number} line
 * @property {number} anchor The offset of the token that stands for it.
 * @property {Edit[]} edits The first is the change itself, and the others are what it needs elsewhere.
 * @property {Status} status
 * @property {string | null} cause
 * @property {string} [diagnosis] Only a live mutant has one.
 * @property {number} [advice]
 * @property {string} [reason] Only one that is marked as equivalent has one, even if it has been killed since.
 * @property {string} [twin]
 */

/**
 * @typedef {object} Test
 * @property {string} name
 * @property {string} standing
 * @property {CaseSummary | null} case
 * @property {number} killed
 * @property {number} survived
 * @property {number} avoided
 * @property {number} not_run
 * @property {string} outcomes
 * @property {Record<number, string[]>} killed_in By a mutant's index: the parts of the test that failed.
 * @property {Uint8Array} [column]
 */

/**
 * @typedef {object} Subsumption
 * @property {number[]} hardest One mutant for each dominator, the hardest to kill first.
 * @property {number[]} mutants_by_kills
 * @property {string} percentage
 * @property {string[]} redundant_tests
 * @property {string[]} minimal_tests
 */

/**
 * Numbers in lists are indices.
 * @typedef {object} Summary
 * @property {string} session
 * @property {Tally} total
 * @property {string[]} warnings
 * @property {string[]} left_out
 * @property {SourceFile[]} files
 * @property {{ parts: string[], tally: Tally, file: number | null }[]} tree
 * @property {string[]} advice
 * @property {number[][]} sites
 * @property {number[]} first_sites
 * @property {{ name: string, summary: string, tally: Tally }[]} operators
 * @property {number[]} operators_by_size
 * @property {Test[]} tests
 * @property {number[]} tests_by_kills
 * @property {Subsumption | null} subsumption
 */

/** @typedef {Summary & { mutants: Packed[] }} PageData */
/** @typedef {Summary & { mutants: Mutant[] }} Results */

/** Each status has a sign, so that colour is never the only clue. The most urgent is first. */
export const SIGNS = {
  survived: "✗",
  uncovered: "○",
  pending: "…",
  killed: "✓",
  equivalent: "≡",
  anomalous: "!",
  inactive: "–",
};
export const STATUSES = /** @type {Status[]} */ (Object.keys(SIGNS));

/** The codes of `model/verdict.rs`. All from `killed` up are kills. */
export const OUTCOMES = { unknown: 0, unreached: 1, uninfected: 2, passed: 3, killed: 8 };

/** @type {(data: PageData) => Results} */
export const unpack = (data) => {
  const mutants = data.mutants.map((packed, index) => {
    const [id, operator, file, name, anchor, edits, status, active, cause, notes, line] = packed;
    return {
      index,
      id,
      operator,
      file: data.files[file],
      function: name,
      line,
      anchor,
      edits,
      status: active ? status : /** @type {Status} */ ("inactive"),
      cause,
      diagnosis: notes.diagnosis,
      advice: notes.advice,
      reason: notes.reason,
      twin: notes.twin,
    };
  });
  return { ...data, mutants };
};

/** @type {(mutant: Mutant) => boolean} */
export const isLive = ({ status }) => status === "survived" || status === "uncovered";

/**
 * Wraps `compute`, so that it runs again only when it is called with other arguments than last time.
 * @template {unknown[]} Arguments
 * @template Value
 * @param {(...args: Arguments) => Value} compute
 * @returns {(...args: Arguments) => Value}
 */
export function remembered(compute) {
  /** @type {{ args: Arguments, value: Value } | undefined} */
  let last;
  return (...args) => {
    if (!last || last.args.some((arg, index) => arg !== args[index])) last = { args, value: compute(...args) };
    return last.value;
  };
}

/** A test's outcomes, by mutant. Each stored byte is a run: its length less one, then its code. @type {(test: Test, count: number) => Uint8Array} */
export const columnOf = (test, count) => {
  if (!test.column) {
    test.column = new Uint8Array(count);
    for (let at = 0, next = 0; at < test.outcomes.length; at += 2) {
      const run = Number.parseInt(test.outcomes.slice(at, at + 2), 16);
      const start = next;
      next += (run >> 4) + 1;
      test.column.fill(run & 15, start, next);
    }
  }
  return test.column;
};

/** @type {(results: Results) => Test[]} */
export const usableTests = (results) => results.tests.filter((test) => test.standing === "usable");

/** @type {(file: SourceFile) => number[]} */
export const lineStarts = (file) => {
  file.starts ??= [0, ...Array.from(file.text.matchAll(/\n/g), (match) => match.index + 1)];
  return file.starts;
};

/** From 1. @type {(file: SourceFile, offset: number) => number} */
export const lineOf = (file, offset) => {
  const starts = lineStarts(file);
  let low = 0;
  let high = starts.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (starts[middle] <= offset) low = middle + 1;
    else high = middle;
  }
  return low;
};
