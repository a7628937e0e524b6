// The source view of the HTML report.

import assert from "node:assert/strict";
import { audit } from "./audit.mjs";
import { openReport, scenario } from "./scenario.mjs";

/** @typedef {import("./tab.mjs").Tab} Tab */

const CHOSEN = ".mark[aria-current]";

/** @type {(tab: Tab) => Promise<string[]>} */
const idsInPanel = (tab) => tab.page.$$eval(".panel details", (all) => all.map((it) => it.dataset.id ?? ""));

export function sourceScenarios() {
  scenario("source: the address names the open mutant, and a key or two choose it", async (test) => {
    const { tab, mutants } = await openReport(test, "calendar");
    await tab.click("calendar.c");
    await tab.sees("Choose an underlined token");
    await tab.click("==", ".mark");
    const ids = await idsInPanel(tab);
    const onLine = mutants.filter(({ line }) => line === 14).length;
    assert.ok(onLine > ids.length);
    await tab.sees(`${ids.length} mutants at ==`, ".panel h2");
    await tab.sees(`Line 14 has ${onLine} mutants in all`);
    await tab.click("", ".panel details:nth-of-type(2) > summary");
    await tab.hasInAddress("mutant", ids[1]);
    await tab.reload();
    await tab.sees(ids[1], ".panel details[open]");
    assert.deepEqual(await tab.texts(".panel ins"), [mutants.find(({ id }) => id === ids[1])?.replacement]);

    await tab.press("Escape");
    await tab.press("Enter", "ArrowDown");
    await tab.hasInAddress("mutant", ids[1]);
    await tab.hasFocusOn(`[data-id="${ids[1]}"] > summary`);
    await tab.press("ArrowRight");
    await tab.hasFocusOn(CHOSEN);
    assert.notEqual(await tab.text(CHOSEN), "==");
    await tab.press("Tab");
    await tab.hasFocusOn(".panel, .panel *");

    await tab.press("Escape", "n");
    const firstLive = mutants.find(({ status }) => status === "survived" || status === "uncovered");
    await tab.sees(`Line ${firstLive?.line} has`);
    await audit(tab, "source");
  });

  scenario("source: a link leads to its mutant, or to a message", async (test) => {
    const { tab, mutants } = await openReport(test, "calendar", "#view=source&file=calendar.c&status=survived");
    const killed = mutants.find(
      ({ original, replacement }) => original === "28 + is_leap(year)" && replacement.includes("-"),
    );
    assert.ok(killed);
    await tab.goTo(`#view=source&file=calendar.c&status=survived&mutant=${killed.id}`);
    await tab.sees(killed.id, ".panel");
    await tab.sees("does not pass the filter");
    while (!(await tab.text(".panel .tests")).includes("Case 41")) await tab.click("Show more");
    await tab.sees("Case 41: 2024 2 29 1 input unread\\n the last leap day", ".panel");

    const last = mutants[mutants.length - 1];
    await tab.goTo(`#mutant=${last.id.slice(0, 6).toUpperCase()}`);
    await tab.sees(last.id, ".panel");
    await tab.hasInSight(CHOSEN);
    await tab.goTo("#view=source&file=calendar.c&mutant=a");
    await tab.sees(`${mutants.filter(({ id }) => id.startsWith("a")).length} mutants’ ids start with a`);
    await tab.goTo("#view=source&file=calendar.c&mutant=000000000000");
    await tab.sees("No mutant’s id starts with 000000000000");
    await tab.goTo("#view=source&file=gone.c");
    await tab.sees("No mutant is in the file gone.c");
    await tab.goTo("#view=gone");
    await tab.sees("There is no view called gone");
  });

  scenario("source: in a narrow window the focus stays clear of the panel", async (test) => {
    const { tab } = await openReport(test, "calendar", "#view=source&file=calendar.c&operator=SSDL");
    await tab.resize(400);
    await tab.click("", ".mark");
    for (let step = 0; step < 12; step += 1) {
      await tab.press("ArrowRight");
      await tab.hasInSight(":focus");
    }
    await tab.press("n");
    await tab.hasInSight(":focus");
    await tab.press("Enter");
    await tab.hasFocusOn(".panel summary");
    await tab.hasInSight(":focus");
    await tab.hasInSight(CHOSEN);
  });

  scenario("source: long lines, split expressions and reversed text show as they are", async (test) => {
    const { tab, mutants } = await openReport(test, "odd", "#view=source&file=src/main.c");
    await tab.sees("/* <U+202E> */ return n < 12;");

    const tall = mutants.find(({ function: name }) => name === "tall");
    assert.equal(tall?.line, 5);
    await tab.goTo(`#mutant=${tall.id}`);
    await tab.sees("Line 5 has", ".panel");
    await tab.sees("src/main.c:5 ", ".panel");

    await tab.resize(400);
    await tab.goTo(`#mutant=${mutants.find(({ replacement }) => replacement === "n == 77777")?.id}`);
    await tab.sees("n == 77777", ".diff");
    await tab.hasInSight(".diff del b");
    assert.match(await tab.text(".diff .ins code"), /^….{0,100}n == 77777.{0,100}…$/);

    // The lines above the end of this long file have never been laid out.
    await tab.goTo(`#mutant=${mutants[mutants.length - 1].id}`);
    await tab.hasInSight(CHOSEN);
    await tab.press("ArrowDown");
    await tab.reload();
    await tab.hasInSight(CHOSEN);
  });
}
