// What scenarios start from.

import { join } from "node:path";
import { it } from "node:test";
import { pathToFileURL } from "node:url";
import { Project } from "./project.mjs";
import { Tab } from "./tab.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

/** With SIEVERT_SCENARIO set, only those whose names hold that text exist. @type {(name: string, run: (test: TestContext) => Promise<void>) => void} */
export const scenario = (name, run) => {
  if (name.includes(process.env.SIEVERT_SCENARIO ?? "")) it(name, run);
};

/** A fixture's HTML report, and what Sievert's other reports say. @param {TestContext} test @param {string} name */
export async function openReport(test, name, fragment = "") {
  const project = Project.fixture(name);
  /** @type {import("./project.mjs").Mutant[]} */
  const mutants = JSON.parse(project.read("mutants.json"));
  const json = JSON.parse(project.read("report.json"));
  const tab = await Tab.open(test, pathToFileURL(join(project.root, "report.html")) + fragment);
  return { tab, project, mutants, json };
}

/** @param {TestContext} test @param {Project} project */
export async function openUi(test, project, fragment = "") {
  const { address } = await project.serve(test);
  return Tab.open(test, address + fragment);
}
