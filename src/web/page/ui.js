// Starts the live UI: the report's views, and those that change things.

import { button, card, field, h, line, link, note } from "../../report/page/dom.js";
import { app, views } from "../../report/page/frame.js";
import { mutantActions } from "../../report/page/mutant.js";
import { casesView, duel } from "./cases.js";
import { announce, attend, conclude, dismiss, flags, perform, refresh, request, textBox } from "./commands.js";
import { generateView } from "./generate.js";
import { selectionView } from "./selection.js";
import { sessionsView } from "./sessions.js";

views.set("sessions", { title: "Sessions", show: sessionsView });
views.set("cases", { title: "Cases", show: casesView });
views.set("generate", { title: "Generate", show: generateView });
views.set("selection", { title: "Selection", show: selectionView });

const runMutants = () =>
  perform("Running mutants", { args: app.results?.mutants.length ? ["mutant", "run"] : ["mutate"] });
app.tools = [button("Run mutants", runMutants, "primary")];
app.empty = () => {
  const steps = [
    link({ view: "sessions" }, "create a test session"),
    ", ",
    link({ view: "cases" }, "add cases"),
    " and ",
    link({ view: "generate" }, "generate mutants"),
  ];
  return [
    card(
      "No mutants yet",
      note("In a project that builds and has tests, choose Run mutants. Otherwise ", ...steps, "."),
    ),
  ];
};

mutantActions.push((mutant) => {
  const [reason, more] = [textBox("why it cannot differ", "wide"), h("div")];
  /** @type {(values: Record<string, string | boolean>) => unknown} */
  const mark = (values) => perform("Marking", { args: ["mutant", "equivalent", mutant.id, ...flags(values)] });
  const marking = line(
    field("Reason", reason),
    button("Mark", () => mark({ reason: reason.value }), "primary"),
  );
  const canMark = mutant.diagnosis !== undefined || mutant.status === "pending";
  const choices = line(
    button("Try an input", () => more.replaceChildren(duel(mutant))),
    canMark && button("Mark as equivalent", () => more.replaceChildren(marking)),
    mutant.status === "equivalent" && button("Unmark", () => mark({ unmark: true })),
  );
  return h("div", {}, choices, more);
});

window.addEventListener("hashchange", dismiss);
window.addEventListener("unhandledrejection", ({ reason }) => {
  const hint = reason instanceof TypeError ? ["Is `sievert ui` still running?"] : [];
  announce("That did not work", [String(reason.message), ...hint], true);
});

const warnings = await refresh();
if (warnings.length) announce("These results may be out of date", warnings);
// A run goes on while the page is reloaded.
for (const { id, title } of /** @type {{ id: number, title: string | null }[]} */ (await request("/jobs"))) {
  if (title) await conclude(await attend(id, title));
}
