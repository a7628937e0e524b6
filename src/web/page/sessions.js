// Creates, switches, saves and restores test sessions.

import { button, card, field, grouped, h, line, menu, note, table } from "../../report/page/dom.js";
import { flags, listOf, perform, textBox, turnTo } from "./commands.js";

/** @typedef {{ name: string, current: boolean, cases: number, mutants: number, checkpoints: string[], settings: { research: boolean, sources: string[] } }} Session */

function newSession() {
  const [name, sources, research] = [
    textBox("lab"),
    textBox("all that is compiled", "wide"),
    h("input", { type: "checkbox" }),
  ];
  const [build, program, test] = [textBox("cc prog.c -o prog", "wide"), textBox("./prog"), textBox("make check")];
  const create = () => {
    const settings = flags({
      build: build.value,
      program: program.value,
      test: test.value,
      research: research.checked,
    });
    const words = `'${name.value.replaceAll("'", "'\\''")}' ${sources.value}`;
    perform("Creating the test session", { args: ["session", "new", ...settings], words }, turnTo(name.value));
  };
  return card(
    "New test session",
    note(
      "A CMake, Meson, Autotools or Make project needs only a name. To test a program by cases, give its build and its path.",
    ),
    line(field("Name", name), field("Sources", sources)),
    line(field("Build command", build), field("Program", program), field("Test command", test)),
    line(field("Research mode: run every mutant on every test", research), line(button("Create", create, "primary"))),
  );
}

/** @param {Session} session */
function checkpoints({ name, checkpoints }) {
  const [label, saved] = [h("input", { value: "saved" }), menu(checkpoints.map((name) => [name]))];
  const save = button("Save", () => perform("Saving", { args: ["session", "save", "--", label.value] }));
  const restore = button("Restore", () => perform("Restoring", { args: ["session", "restore", "--", saved.value] }));
  const back = checkpoints.length > 0 && line(field("Go back to", saved), restore);
  return card(`Checkpoints of ${name}`, line(field("Checkpoint", label), save, back));
}

export async function sessionsView() {
  /** @type {Session[]} */
  const sessions = await listOf("session", "list");
  const rows = table(
    ["Name", "Mode", "Sources", ">Cases", ">Mutants", ">"],
    sessions,
    ({ name, current, settings, ...counts }) => [
      h(current ? "b" : "span", {}, name),
      settings.research ? "research" : "normal",
      settings.sources.join(" ") || "all",
      grouped(counts.cases),
      grouped(counts.mutants),
      current
        ? "current"
        : button("Switch", () => perform("Switching", { args: ["session", "use", "--", name] }, turnTo(name))),
    ],
  );
  const known = sessions.length ? [card("Test sessions", rows)] : [];
  return [...known, ...sessions.filter(({ current }) => current).map(checkpoints), newSession()];
}
