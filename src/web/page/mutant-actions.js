// What can be done with one mutant: try an input on it, and mark it as equivalent.

import { h } from "../../../crates/report/src/page/dom.js";
import { button, row } from "../../../crates/report/src/page/widgets.js";
import { perform } from "./actions.js";
import { behaviour, inputFields, typedInput } from "./behaviour.js";
import { draft, outcomeIn, setDrafts } from "./drafts.js";
import { actionButton, focusDraft, form, submitButton, textField } from "./forms.js";
import { project } from "./project.js";
import { flags } from "./server.js";

/** @typedef {import("../../../crates/report/src/page/dom.js").Child} Child */
/** @typedef {import("../../../crates/report/src/page/results.js").Mutant} Mutant */
/** @typedef {import("./behaviour.js").Behaviour} Behaviour */
/** @typedef {{ original: Behaviour, mutant: Behaviour | null, cause: string | null }} Duel */

/** How the names of a mutant's drafts begin. @type {(mutant: Mutant) => string} */
const prefixOf = ({ id }) => `mutant.${project().session}/${id}.`;

/** Runs the original and the mutant side by side. @type {(mutant: Mutant) => Child} */
const duelForm = (mutant) => {
  const prefix = prefixOf(mutant);
  const input = typedInput(prefix);
  const args = ["mutant", "try", mutant.id, "--stdin=-"];
  const about = JSON.stringify(input);
  const run = () => {
    const sequel = { keepsOutputIn: `${prefix}duel`, about };
    perform({ title: "Building and running the mutant", args: [...args, "--json"], ...input, sequel });
  };
  const keep = () => {
    const sequel = { clears: prefix, reruns: true };
    perform({ title: "Adding the case", args: [...args, "--keep"], ...input, sequel });
  };
  // An outcome shows only beside the input that gave it.
  const outcome = outcomeIn(`${prefix}duel`);
  const result = outcome?.about === about && duelResult(JSON.parse(outcome.stdout), keep);
  return [form(run, inputFields(prefix), row(submitButton("Run both"))), h("div", { "aria-live": "polite" }, result)];
};

/** @type {(duel: Duel, keep: () => unknown) => Child} */
const duelResult = ({ original, mutant, cause }, keep) => [
  h("div", { class: "pair duel" }, behaviour("Original", original), behaviour("Mutant", mutant)),
  h("p", {}, h("b", {}, cause ? `This input kills it (${cause}).` : "It survives this input.")),
  cause && row(actionButton("Keep as a case", keep, { class: "primary" })),
];

/** @type {(mutant: Mutant) => Child} */
const markForm = (mutant) => {
  const prefix = prefixOf(mutant);
  const mark = () => {
    const args = ["mutant", "equivalent", mutant.id, ...flags({ reason: draft(`${prefix}reason`, "") })];
    perform({ title: "Marking", args, sequel: { clears: prefix } });
  };
  return form(
    mark,
    row(textField("Why it cannot differ", `${prefix}reason`), submitButton("Mark", { class: "primary" })),
  );
};

/** @type {(mutant: Mutant) => Child} */
export const actionsOnMutant = (mutant) => {
  const prefix = prefixOf(mutant);
  const open = draft(`${prefix}form`, "");
  /** @type {(text: string, name: string, firstField: string) => Child} */
  const opener = (text, name, firstField) => {
    const toggle = () => {
      setDrafts({ [`${prefix}form`]: open === name ? "" : name });
      focusDraft(prefix + firstField);
    };
    return button(text, toggle, { "aria-expanded": String(open === name) });
  };
  const unmark = () => perform({ title: "Unmarking", args: ["mutant", "equivalent", mutant.id, "--unmark"] });
  const isMarked = mutant.reason !== undefined;
  const canTry = project().settings.program !== null && mutant.status !== "anomalous";
  const canMark = !isMarked && (mutant.diagnosis !== undefined || mutant.status === "pending");
  return [
    row(
      canTry && opener("Try an input", "duel", "words"),
      canMark && opener("Mark as equivalent", "mark", "reason"),
      isMarked && actionButton("Unmark", unmark),
    ),
    canTry && open === "duel" && duelForm(mutant),
    canMark && open === "mark" && markForm(mutant),
  ];
};
