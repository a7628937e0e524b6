// Checks what is on the screen in both themes and at both widths. With SIEVERT_SCREENSHOTS set, it saves each picture.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { BROWSER, requirePackage } from "./browser.mjs";

/** @typedef {import("./tab.mjs").Tab} Tab */

const AXE = readFileSync(requirePackage.resolve("axe-core/axe.min.js"), "utf8");
const WIDTHS = [400, 1280];
const THEMES = ["dark", "light"];
/** A theme changes only colours, so the second theme needs only the rules that look at them. */
const COLOUR_RULES = ["color-contrast", "link-in-text-block"];

/** Runs in the page. @param {string[] | null} only */
async function seriousViolations(only) {
  /** @type {typeof import("axe-core")} */
  const axe = Reflect.get(window, "axe");
  const { violations } = await axe.run({ resultTypes: ["violations"], ...(only && { runOnly: only }) });
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  return serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}

/** Runs in the page. Gives the elements that reach past the side of the window, and numbers that break over lines. */
function layoutFaults() {
  const faults = [];
  for (const element of document.querySelectorAll("header *, main *, footer *, dialog *")) {
    const { width, left, right } = element.getBoundingClientRect();
    if (width > 0 && (left < -1 || right > innerWidth + 1))
      faults.push(`off the screen: ${element.outerHTML.slice(0, 200)}`);
  }
  const range = document.createRange();
  const texts = document.createTreeWalker(document.querySelector("main") ?? document, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const number of texts.currentNode.nodeValue?.matchAll(/\b\d[\d,.]*\d\b/g) ?? []) {
      range.setStart(texts.currentNode, number.index);
      range.setEnd(texts.currentNode, number.index + number[0].length);
      const pieces = [...range.getClientRects()].filter(({ width }) => width > 0);
      if (new Set(pieces.map(({ top }) => top)).size > 1) faults.push(`broken: ${number[0]}`);
    }
  }
  return faults.slice(0, 5);
}

/** @param {Tab} tab @param {string} name */
export async function audit(tab, name) {
  const { page } = tab;
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(`${AXE}; null`);
  const faults = [];
  for (const width of WIDTHS) {
    await tab.resize(width);
    faults.push(...(await page.evaluate(layoutFaults)).map((fault) => `at ${width} px: ${fault}`));
    for (const theme of THEMES) {
      await page.evaluate((scheme) => document.documentElement.style.setProperty("color-scheme", scheme), theme);
      const folder = process.env.SIEVERT_SCREENSHOTS;
      if (folder) await page.screenshot({ path: join(folder, `${name}-${width}-${theme}-${BROWSER}.png`) });
      const violations = await page.evaluate(seriousViolations, theme === THEMES[0] ? null : COLOUR_RULES);
      faults.push(...violations.map((fault) => `at ${width} px, ${theme}: ${fault}`));
    }
  }
  assert.deepEqual(faults, [], `in the view ${name}:\n${faults.join("\n")}`);
}
