// The lists, tables and charts of the HTML report.

import assert from "node:assert/strict";
import { audit } from "./audit.mjs";
import { HOSTILE_FILE, MARKUP } from "./samples.mjs";
import { openReport, scenario } from "./scenario.mjs";

/** @typedef {import("./project.mjs").Mutant} Mutant */

export function reportScenarios() {
  scenario("report: every view is readable and accessible", async (test) => {
    const { tab, json } = await openReport(test, "calendar");
    await tab.sees(`${json.killed} killed`);
    await tab.sees("Start here");
    await audit(tab, "overview");
    await tab.visit("Survivors");
    await tab.sees("the most useful first");
    await tab.enter("Search", "is_");
    await tab.click("", "summary");
    await tab.sees(" · in is_");
    await audit(tab, "survivors");
    await tab.visit("Operators");
    await audit(tab, "operators");
    await tab.click("ORRN");
    await tab.enter("Search", "is_");
    await audit(tab, "mutants");
    await tab.visit("Tests");
    await audit(tab, "tests");
    await tab.visit("Matrix");
    await audit(tab, "matrix");
  });

  scenario("report: the filter, the page and the place outlive a reload and Back", async (test) => {
    const { tab, mutants } = await openReport(test, "calendar", "#view=mutants");
    const killed = mutants.filter(({ status }) => status === "killed");
    await tab.choose("Status", "k");
    await tab.sees(`${killed.length} mutants of ${mutants.length}`);
    await tab.click("Show more");
    await tab.hasInAddress("rows", "200");
    await tab.reload();
    assert.equal(await tab.valueOf("Status"), "killed");
    assert.equal(await tab.count("tbody tr"), 200);

    const link = "tbody tr:nth-child(151) a";
    await tab.pointOf("", link);
    const top = await tab.topOf(link);
    await tab.click("", link);
    await tab.sees(killed[150].id, ".panel");
    await tab.choose("Status", "survived");
    await tab.back();
    await tab.hasFocusOn(link);
    assert.equal(await tab.valueOf("Status"), "killed");
    assert.equal(await tab.topOf(link), top);
    await tab.reload();
    assert.equal(await tab.topOf(link), top);

    await tab.visit("Survivors");
    await tab.click("", "summary");
    await tab.hasInAddress("open", await tab.page.$eval("details", (it) => it.dataset.id ?? ""));
    await tab.reload();
    await tab.shows("details[open] .diff");
  });

  scenario("report: a search finds what the table shows", async (test) => {
    const { tab, mutants } = await openReport(test, "calendar", "#view=mutants&operator=SSDL");
    await tab.sees(`${mutants.filter(({ operator }) => operator === "SSDL").length} mutants of`);
    await tab.click("Clear the filter");
    /** @type {[string, (mutant: Mutant) => boolean][]} */
    const searches = [
      ["calendar.c:81", ({ line }) => line === 81],
      ["ORRN", ({ operator }) => operator === "ORRN"],
      ["Easter", (mutant) => mutant.function === "easter" || mutant.original.includes("easter")],
      ["Survived", ({ status }) => status === "survived"],
    ];
    for (const [search, holds] of searches) {
      const expected = mutants.filter(holds).length;
      assert.ok(expected > 1, search);
      await tab.enter("Search", search);
      assert.equal(await tab.text("main [role=status]"), `${expected} mutants of ${mutants.length}`, search);
    }
    await tab.hasInAddress("search", "Survived");
  });

  scenario("report: tests and dominators are counted as in the JSON, and the heat map holds still", async (test) => {
    const { tab, json } = await openReport(test, "calendar", "#view=tests");
    const { dominators, redundant_tests: redundant, minimal_tests: minimal } = json.subsumption;
    const notes = await tab.texts("tbody td:last-child");
    assert.ok(notes.includes("in the minimal set, redundant"));
    assert.equal(notes.filter((note) => note.includes("redundant")).length, redundant.length);
    assert.equal(notes.filter((note) => note.includes("minimal")).length, minimal.length);
    await tab.sees(`Of ${redundant.length} redundant tests`);

    await tab.visit("Matrix");
    await tab.sees(`${dominators.length} dominators`);
    assert.equal(await tab.count(".dominators li"), dominators.length);

    // With the most killed first, the first column has kills and the last has none.
    await tab.sees("Killed: ", ".readout");
    await tab.pointOf("", ".heat");
    const map = await tab.page.$eval(".heat", (it) => it.getBoundingClientRect().toJSON());
    await tab.page.mouse.click(map.right - 1, map.top + 2);
    await tab.sees("Not killed: ", ".readout");
    await tab.press("ArrowDown");
    await tab.hasInAddress("y", "1");
    const readout = await tab.text(".readout");
    await tab.page.mouse.move(map.left + 30, map.bottom - 3, { steps: 4 });
    await tab.sees("Under the pointer: test");
    assert.equal(await tab.text(".readout"), readout);
    await tab.click("", ".readout a");
    await tab.shows(".panel details[open] > summary > .badge:is(.survived, .uncovered)");
    await tab.back();
    await tab.sees(readout, ".readout");

    // More changes than a browser lets a page write into its address.
    await tab.click("", ".heat");
    await Promise.all(Array.from({ length: json.mutants }, () => tab.press("ArrowRight")));
    await tab.hasInAddress("x", String(json.mutants - 1));
  });

  scenario("report: a long list of dominators says that there are more", async (test) => {
    const { tab, json } = await openReport(test, "branches", "#view=matrix");
    await tab.click(`Show more (${json.subsumption.dominators.length - 50} left)`);
    assert.equal(await tab.count(".dominators li"), json.subsumption.dominators.length);
  });

  scenario("report: it has the terminal's warnings, keeps text as text, and keeps its theme", async (test) => {
    const { tab, project } = await openReport(test, "odd");
    assert.match(project.read("warnings.txt"), /src\/main.c has changed since/);
    await tab.sees(project.read("warnings.txt").trim().replace("warning", "Warning").replaceAll("`", ""));
    const skipped = project.read("report.txt").match(/^Skipped .*/gm) ?? [];
    assert.notEqual(skipped.length, 0);
    assert.deepEqual(
      await tab.texts("ul.plain li"),
      skipped.map((line) => line.replaceAll("`", "")),
    );
    await tab.sees("src/");
    await audit(tab, "overview-with-warnings");

    await tab.visit("Tests");
    await tab.sees(MARKUP);
    await tab.visit("Overview");
    await tab.click(HOSTILE_FILE);
    await tab.sees("caf\ufffd 😀");
    await tab.sees("␛[31m");
    assert.deepEqual(await tab.texts(".mark"), ["+", ">"]);
    await tab.click(">", ".mark");
    await tab.sees("in 1 test");
    assert.equal(await tab.count("img, main script"), 0);

    const background = () => tab.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await tab.click("Light or dark");
    const dark = await background();
    assert.notEqual(dark, light);
    await tab.reload();
    assert.equal(await background(), dark);
    await tab.click("Light or dark");
    assert.equal(await background(), light);
  });
}
