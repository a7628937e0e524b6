// Adds, records, imports and manages cases, and tries an input on one mutant.

import { button, card, field, fill, h, line, menu, note, table, visible } from "../../report/page/dom.js";
import { compute, conclude, flags, follow, listOf, perform, popUp, request, start, textBox } from "./commands.js";

/**
 * @typedef {{ stdout: string, stderr: string, status: number }} Behaviour
 * @typedef {Behaviour & { number: number, command_line: string, enabled: boolean, label: string, stdin: string, refused: string | null }} Case
 */

const QUESTION = /Keep this case\? \[Y\/n\] $/;

/** @type {(title: string, text: string) => HTMLElement} */
const screenOf = (title, text) => h("div", {}, h("h3", {}, title), h("pre", { className: "screen" }, visible(text)));

/** @type {(title: string, seen: Behaviour | null) => HTMLElement} */
const behaviour = (title, seen) =>
  seen
    ? h(
        "div",
        {},
        screenOf(title, seen.stdout),
        seen.stderr && screenOf("Standard error", seen.stderr),
        note(`Exit status ${seen.status}`),
      )
    : h("div", {}, h("h3", {}, title), note("It did not end normally."));

function inputFields() {
  const [words, stdin] = [textBox("as in a shell", "wide"), h("textarea", { rows: 2, spellcheck: false })];
  const order = () => ({ words: words.value, stdin: stdin.value });
  return { order, element: h("div", {}, line(field("Arguments", words)), line(field("Standard input", stdin))) };
}

/** Relays the terminal of `sievert case record`. @param {string} words */
async function converse(words) {
  const job = await start({ args: ["case", "record", ...flags({ "no-args": !words.trim() })], words, terminal: true });
  /** @type {(text: string) => Promise<unknown>} */
  const type = (text) => request(`/jobs/${job}/input`, text);
  const [screen, typed] = [h("pre", { className: "screen", role: "log" }), textBox("", "wide")];
  const send = () => {
    type(`${typed.value}\n`);
    typed.value = "";
  };
  typed.onkeydown = ({ key }) => key === "Enter" && send();
  const talk = line(
    field("Type a line", typed),
    button("Send", send),
    button("End the input", () => type("\x04")),
    button("Stop the program", () => type("\x03")),
  );
  const decide = line(
    line(
      button("Discard", () => type("n\n")),
      button("Keep", () => type("y\n"), "primary"),
    ),
  );
  const controls = h("div");
  const dialog = popUp("Talk to the program", screen, controls);
  dialog.onclose = () => request(`/jobs/${job}/cancel`, "").catch(() => {});
  const state = await follow(job, ({ stdout }) => {
    const wanted = QUESTION.test(stdout) ? decide : stdout.includes("Recording.") && talk;
    if (screen.textContent !== visible(stdout)) Object.assign(screen, { textContent: visible(stdout), scrollTop: 1e9 });
    if (!wanted || wanted.isConnected) return;
    fill(controls, [wanted]);
    wanted.querySelector(/** @type {"input"} */ ("input, .primary"))?.focus();
  });
  dialog.onclose = null;
  if (state.status !== 0) return fill(controls, []);
  dialog.close();
  await conclude(state);
}

function addCase() {
  const input = inputFields();
  const add = () => perform("Adding the case", { args: ["case", "add", "--stdin=-"], ...input.order() });
  return card(
    "Add a case",
    input.element,
    line(
      line(
        button("Talk to the program", () => converse(input.order().words)),
        button("Add", add, "primary"),
      ),
    ),
  );
}

function importCases() {
  const formats = [
    ["lines", "one case a line"],
    ["ascii", "numbered files"],
    ["poke", "POKE-TOOL folder"],
    ["proteum", "Proteum .TCS"],
    ["session", "test session"],
  ];
  const [path, format, stdin, args] = [textBox("cases.txt", "wide"), menu(formats), textBox("in"), textBox("param")];
  const prefixes = h("div");
  format.onchange = () =>
    fill(prefixes, [
      format.value === "ascii" && line(field("Input files begin", stdin), field("Argument files begin", args)),
    ]);
  const run = () => {
    const named = format.value === "ascii" ? flags({ "stdin-prefix": stdin.value, "args-prefix": args.value }) : [];
    perform("Importing", { args: ["case", "import", `--format=${format.value}`, ...named, "--", path.value] });
  };
  const seconds = h("input", { type: "number", min: 1, value: 20 });
  const suggest = () => perform("Searching", { args: ["case", "suggest", ...flags({ seconds: seconds.value })] });
  return card(
    "Import or search",
    line(field("Path from the project's root", path), field("Format", format), button("Import", run)),
    prefixes,
    note("A search varies the cases to kill live mutants. What it finds stays disabled until you have checked it."),
    line(field("Seconds", seconds), button("Suggest cases", suggest)),
  );
}

/** @param {Case} it */
function showCase(it) {
  const output = it.refused ? note(`Refused: ${it.refused}`) : behaviour("Output", it);
  popUp(`Case ${it.number}`, screenOf("Arguments", it.command_line), screenOf("Standard input", it.stdin), output);
}

export async function casesView() {
  /** @type {Case[]} */
  const cases = await listOf("case", "list");
  /** @type {(text: string | null) => HTMLElement} */
  const brief = (text) => h("code", {}, visible((text ?? "").slice(0, 40)).replaceAll("\n", "↵"));
  /** @type {(title: string, it: Case) => () => unknown} */
  const alter = (title, it) => () => perform(title, { args: ["case", title.toLowerCase(), String(it.number)] });
  const rows = table(["Case", "State", "Arguments", "Input", "Output", "Label", ">"], cases, (it) => {
    const [toggle, remove] = [
      it.enabled ? "Disable" : "Enable",
      () => confirm(`Delete case ${it.number}?`) && alter("Delete", it)(),
    ];
    const actions = [
      button("View", () => showCase(it), "quiet"),
      button(toggle, alter(toggle, it), "quiet"),
      button("Delete", remove, "quiet"),
    ];
    const state = it.enabled ? (it.refused ? "refused" : "enabled") : "disabled";
    return [it.number, state, brief(it.command_line), brief(it.stdin), brief(it.stdout), it.label, actions];
  });
  return [
    h("div", { className: "pair" }, addCase(), importCases()),
    card("Cases", cases.length ? rows : note("There are none yet.")),
  ];
}

/** Runs the original and one mutant side by side. @param {import("../../report/page/results.js").Mutant} mutant */
export function duel({ id }) {
  const [input, outcome] = [inputFields(), h("div", { "aria-live": "polite" })];
  const run = async () => {
    const [args, order] = [["mutant", "try", id, "--stdin=-"], input.order()];
    const state = await compute("Building and running the mutant", { args: [...args, "--json"], ...order });
    if (!state) return fill(outcome, []);
    /** @type {{ original: Behaviour, mutant: Behaviour | null, cause: string | null }} */
    const { original, mutant, cause } = JSON.parse(state.stdout);
    const keep = button(
      "Keep as a case",
      () => perform("Adding the case", { args: [...args, "--keep"], ...order }),
      "primary",
    );
    const verdict = h("b", {}, cause ? `This input kills it (${cause}).` : "It survives this input.");
    fill(outcome, [
      h("div", { className: "pair" }, behaviour("Original", original), behaviour("Mutant", mutant)),
      line(verdict, cause && line(keep)),
    ]);
  };
  return h("div", {}, input.element, line(button("Run both", run)), outcome);
}
