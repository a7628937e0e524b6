// Runs every scenario in one launch of one browser.

import { after, describe } from "node:test";
import { BROWSER, browser } from "./browser.mjs";
import { reportScenarios } from "./report.mjs";
import { sourceScenarios } from "./source.mjs";
import { caseScenarios } from "./ui-cases.mjs";
import { sessionScenarios } from "./ui-sessions.mjs";

describe(BROWSER, () => {
  after(() => browser.close());
  reportScenarios();
  sourceScenarios();
  sessionScenarios();
  caseScenarios();
});
