// The button that runs the mutants, and the steps that lead up to a first run.

import { goTo, link } from "../../../crates/report/src/page/address.js";
import { h } from "../../../crates/report/src/page/dom.js";
import { card, code, note } from "../../../crates/report/src/page/widgets.js";
import { act, carryOut } from "./actions.js";
import { actionButton } from "./forms.js";
import { project, shownSession } from "./project.js";
import { ensureSetUp } from "./settings.js";
import { announce } from "./status.js";

/** Whether there is a program to run cases on, and nothing to run it on. */
function lacksCases() {
  const { settings, cases, unread_cases: unread } = project();
  const hasAny = cases.some(({ standing }) => standing !== "disabled") || unread.Ok?.length || unread.Err;
  return settings.program !== null && settings.test.length === 0 && !hasAny;
}

function runMutants() {
  const title = "Running mutants";
  act(title, async () => {
    if (!(await ensureSetUp())) return;
    if (lacksCases()) {
      goTo({ view: "cases" });
      announce("Mutants are run on cases, so add or enable one first.");
      return;
    }
    await carryOut({ title, args: project().results.mutants.length > 0 ? ["mutant", "run"] : ["mutate"] });
  });
}

export const runButton = () => actionButton("Run mutants", runMutants, { class: "primary" });

/** Stands in for the views of the results while there are no mutants. */
export function firstSteps() {
  const { session, sessions } = project();
  if (!shownSession() && sessions.length > 0) {
    const choose = link({ view: "sessions" }, "Switch to a test session, or create one");
    return card("No test session is current", note("There is none called ", code(session), ". ", choose, "."));
  }
  const steps = [
    lacksCases() && [link({ view: "cases" }, "Add cases"), " for the program."],
    [
      "To choose the operators, ",
      link({ view: "generate" }, "generate mutants"),
      ". Otherwise the default set is used.",
    ],
    [
      "Choose ",
      h("b", {}, "Run mutants"),
      ". Sievert builds a copy of the project, and asks for whatever it cannot find.",
    ],
  ];
  const items = steps.map((step) => step && h("li", {}, step));
  const ownSettings = note(
    "For a name and settings of your own, ",
    link({ view: "sessions" }, "create a test session"),
    " first.",
  );
  return card("No mutants yet", h("ol", {}, items), !shownSession() && ownSettings);
}
