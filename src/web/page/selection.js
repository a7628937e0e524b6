// Test selection: what would run, and why.

import { badge } from "../../report/page/charts.js";
import { button, card, counted, field, fill, h, line, note, table, visible } from "../../report/page/dom.js";
import { compute, jsonLines, textBox } from "./commands.js";

/** @typedef {{ test: string, selected: boolean, reason: string, module?: string }} Decision */

export function selectionView() {
  const [command, body] = [textBox("found by itself, or such as: mvn verify", "wide"), h("div")];
  const analyse = async () => {
    const state = await compute("Building and analysing", { args: ["affected", "--json"], words: command.value });
    if (!state) return;
    /** @type {Decision[]} */
    const decisions = jsonLines(state);
    decisions.sort((a, b) => Number(b.selected) - Number(a.selected));
    const rows = table(["Next time", "Test", "Why"], decisions, ({ test, selected, reason, module }) => [
      selected ? badge("uncovered", "runs") : badge("inactive", "skipped"),
      [visible(test), module && h("span", { className: "aside" }, module)],
      visible(reason),
    ]);
    const count = decisions.filter(({ selected }) => selected).length;
    fill(body, [h("p", {}, h("b", {}, `${count} of ${counted(decisions.length, "test")} would run`)), rows]);
  };
  const form = line(field("Test command", command), button("Analyse", analyse, "primary"));
  return [card("Which tests must run", note("This builds the project, and runs no test."), form, body)];
}
