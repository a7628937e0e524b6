// Generates mutants by operator and percentage, and chooses the active ones.

import { button, card, counted, field, grouped, h, line, note, table } from "../../report/page/dom.js";
import { app } from "../../report/page/frame.js";
import { compute, flags, listOf, perform, textBox } from "./commands.js";

/** @typedef {{ name: string, class: string, default: boolean, summary: string }} Operator */

/** @type {(value: number | string, label: string) => HTMLInputElement} */
const percentBox = (value, label) => h("input", { type: "number", min: 0, max: 100, value, "aria-label": label });

/** @param {Operator[]} operators */
function generator(operators) {
  const present = new Map(app.results?.operators.map(({ name, tally }) => [name, tally.mutants]));
  operators.sort((a, b) => Number(b.default) - Number(a.default));
  const rows = operators.map((operator) => ({
    ...operator,
    box: percentBox(0, `Percentage of ${operator.name}`),
    count: h("span"),
  }));
  const [total, every] = [h("b"), percentBox(100, "Percentage")];
  const wanted = () => {
    const chosen = rows.filter(({ box }) => Number(box.value) > 0).map(({ name, box }) => `${name}=${box.value}`);
    const isDefault = rows.every((row) => Number(row.box.value) === (row.default ? 100 : 0));
    return `--operators=${isDefault ? "default" : chosen.join(",")}`;
  };
  /** @type {(holds: (operator: Operator) => boolean, percent: string) => void} */
  const set = (holds, percent) => {
    for (const row of rows.filter(holds)) row.box.value = percent;
  };
  const count = async () => {
    const state = await compute("Counting", { args: ["mutant", "generate", wanted(), "--dry-run", "--json"] });
    /** @type {Record<string, number>} */
    const counts = JSON.parse(state?.stdout ?? "{}");
    for (const { name, count } of rows) count.textContent = counts[name] ? grouped(counts[name]) : "";
    total.textContent = state
      ? counted(
          Object.values(counts).reduce((sum, count) => sum + count, 0),
          "mutant",
        )
      : "";
  };
  set((operator) => operator.default, "100");
  const classes = [...new Set(operators.map((operator) => operator.class))];
  const setters = classes.map((name) => button(name, () => set((operator) => operator.class === name, every.value)));
  const generate = () => perform("Generating", { args: ["mutant", "generate", wanted()] });
  return card(
    "Generate mutants",
    note("Give each operator a percentage. Mutants that the test session has already stay as they are."),
    line(
      field("Set this percentage for", every),
      ...setters,
      button("Clear", () => set(() => true, "0"), "quiet"),
      line(total, button("Count", count), button("Generate", generate, "primary")),
    ),
    table(["Operator", "Class", "What it does", ">Percent", ">Would make", ">Has"], rows, (row) => [
      row.name,
      row.class,
      row.summary,
      row.box,
      row.count,
      present.has(row.name) && grouped(present.get(row.name) ?? 0),
    ]),
  );
}

function subset() {
  const [operators, name, lines, percent] = [
    textBox("ORRN=50,statement", "wide"),
    textBox("any"),
    textBox("10-30"),
    percentBox("", "Percent"),
  ];
  const select = () => {
    const filter = flags({
      operators: operators.value,
      function: name.value,
      line: lines.value,
      percent: percent.value,
    });
    perform("Selecting", { args: ["mutant", "select", ...filter] });
  };
  const detect = () => perform("Comparing compiled code", { args: ["mutant", "equivalent", "--detect"] });
  return card(
    "Choose a subset",
    note("Only active mutants are run and scored. With every box empty, all become active."),
    line(
      field("Operators", operators),
      field("Function", name),
      field("Lines", lines),
      field("Percent", percent),
      button("Make active", select),
    ),
    line(button("Detect equivalent mutants", detect)),
  );
}

export async function generateView() {
  return [...(app.results?.mutants.length ? [subset()] : []), generator(await listOf("operators"))];
}
