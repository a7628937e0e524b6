// The results of a test session, as `report/html.rs` writes them.

/**
 * @typedef {"pending" | "killed" | "survived" | "uncovered" | "equivalent" | "anomalous" | "inactive"} Status
 * @typedef {Record<Status, number> & { mutants: number, score: string }} Tally
 * @typedef {[start: number, end: number, text: string]} Edit
 * @typedef {{ diagnosis?: string, advice?: number, reason?: string, twin?: string }} Notes
 * @typedef {[string, string, number, string, number, Edit[], Status, boolean, string | null, Notes]} Packed
 * @typedef {{ path: string, language: string, text: string, starts?: number[] }} SourceFile
 * @typedef {Notes & { index: number, id: string, operator: string, file: SourceFile, function: string, focus: number,
 *   edits: Edit[], status: Status, cause: string | null }} Mutant
 * @typedef {{ name: string, standing: string, arguments: string | null, killed: number, survived: number,
 *   avoided: number, not_run: number, outcomes: string, column?: Uint8Array }} Test
 * @typedef {{ dominators: string[][], percentage: string, redundant_tests: string[], minimal_tests: string[] }} Subsumption
 * @typedef {{ session: string, total: Tally, files: SourceFile[], tree: { parts: string[], tally: Tally, file: number | null }[],
 *   operators: { name: string, summary: string, tally: Tally }[], tests: Test[], sites: number[][], advice: string[],
 *   subsumption: Subsumption | null }} Summary
 * @typedef {Summary & { mutants: Mutant[] }} Results
 */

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

/** @type {(json: string) => Results} */
export const unpack = (json) => {
  /** @type {Summary & { mutants: Packed[] }} */
  const data = JSON.parse(json);
  const mutants = data.mutants.map(([id, operator, file, name, focus, edits, status, active, cause, notes], index) => ({
    index,
    id,
    operator,
    file: data.files[file],
    function: name,
    focus,
    edits,
    cause,
    status: active ? status : /** @type {Status} */ ("inactive"),
    diagnosis: notes.diagnosis,
    advice: notes.advice,
    reason: notes.reason,
    twin: notes.twin,
  }));
  return { ...data, mutants };
};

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
  let [low, high] = [0, starts.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (starts[middle] <= offset) low = middle + 1;
    else high = middle;
  }
  return low;
};
