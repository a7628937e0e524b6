// The UI: cases, conversations with the program, and work on one mutant.

import assert from "node:assert/strict";
import { audit } from "./audit.mjs";
import { Project } from "./project.mjs";
import { openUi, scenario } from "./scenario.mjs";

export function caseScenarios() {
  scenario("ui: a conversation takes keys, outlives a reload, and frees the store when it is closed", async (test) => {
    const project = Project.copyOf("lab");
    const tab = await openUi(test, project, "#view=cases");
    await tab.enter("Arguments", "80");
    await tab.click("Talk to the program");
    await tab.hasFocusOn("dialog input");
    await tab.press("7", "3");
    assert.equal(await tab.valueOf("Type a line"), "73");
    await tab.press("Enter");
    await tab.sees("number? 73\nthe larger of the two numbers is 80", "dialog");
    await tab.press("9");
    await tab.reload();
    await tab.sees("numbers is 80", "dialog");
    await tab.hasFocusOn("dialog input");
    await tab.press("1", "Enter");
    await tab.sees("numbers is 91", "dialog");
    await audit(tab, "ui-conversation");
    await tab.press("Tab", "Tab", "Enter");
    await tab.doubleClick("Keep");
    await tab.isTold("Added case 2. Mutation score 80.0%: ");
    assert.deepEqual(
      project.cases().map(({ stdin }) => stdin),
      ["71\n", "73\n91\n"],
    );

    await tab.click("Talk to the program");
    await tab.hasFocusOn("dialog input");
    await tab.press("Escape");
    await tab.isTold("Cancelled");
    project.sievert("case delete 2");
  });

  scenario("ui: a case that kills a survivor is run at once, and a wrong mark can be removed", async (test) => {
    const project = Project.copyOf("lab");
    const unequal = project.mutant("a != b");
    const tab = await openUi(test, project, `#view=survivors&open=${unequal.id}`);
    await tab.click("Try an input");
    await tab.page.keyboard.type("5");
    await tab.enter("Standard input", "2");
    await tab.click("Run both");
    await tab.sees("This input kills it (output)");
    await tab.sees("numbers is 5");
    await tab.sees("numbers is 2");
    await tab.pointOf("Keep as a case");
    await audit(tab, "ui-try");
    await tab.doubleClick("Keep as a case");
    await tab.isTold("Added case 2. Mutation score 80.0%: 4 killed, 1 survived");
    assert.deepEqual(await tab.texts("summary .change"), ["a > b → a >= b"]);

    await tab.visit("Cases");
    await tab.click("Delete case 2");
    await tab.click("Delete");
    await tab.isTold("Deleted 1 case. Mutation score 60.0%");
    await tab.goTo(`#mutant=${unequal.id}`);
    await tab.click("Mark as equivalent");
    await tab.page.keyboard.type("--either will do\n");
    await tab.isTold("Marked 1 mutant");
    await tab.sees("Equivalent: --either will do");
    await tab.click("Try an input");
    await tab.press("5", "Tab", "2");
    await tab.click("Run both");
    await tab.click("Keep as a case");
    await tab.isTold("Added case 3");
    await tab.sees("is marked as equivalent, but test 3 kills it", "main");
    await audit(tab, "ui-wrong-mark");
    await tab.click("Unmark");
    await tab.isTold("Unmarked 1 mutant");
    await tab.lacks("marked as equivalent");
    assert.doesNotMatch(project.read("sievert-equivalents.toml"), new RegExp(unequal.id));
  });

  scenario("ui: cases show whole or cut, and drafts and paging outlive other actions", async (test) => {
    const project = Project.empty();
    project.write("prog.c", Project.fixture("lab").read("prog.c"));
    project.write("cases.txt", "5 < one\n5 < two\n");
    project.write("one", "71\n");
    project.write("two", "71\n72\n");
    project.write("more cases.txt", "8\n'9'\n");
    project.write("sievert.toml", "[mutate]\nbuild = 'cc prog.c -o prog'\nprogram = './prog'\ncases = 'cases.txt'\n");
    const tab = await openUi(test, project, "#view=cases");
    await tab.sees("2 cases of cases.txt");
    await tab.lacks("none yet");

    await tab.enter("Arguments", "draft");
    await tab.enter("Path from", "more cases.txt");
    await tab.press("Enter");
    await tab.isTold("Imported 2 cases (3-4)");
    const [whole, cut] = await tab.texts("td[data-title=Output]");
    assert.equal(whole, "number? the larger of the two numbers is 71\\nnumber? ");
    assert.match(cut, /\.\.\.$/);
    await audit(tab, "ui-cases");
    await tab.click("View case 2");
    await tab.sees("numbers is 72", "dialog");
    await audit(tab, "ui-case");
    await tab.press("Escape");

    project.write("many.txt", Array.from({ length: 30 }, (_, number) => `${number}\n`).join(""));
    project.sievert("case import many.txt");
    await tab.click("Show more (9 left)");
    await tab.click("Disable case 34");
    await tab.isTold("Disabled 1 case");
    await tab.hasInSight("[aria-label='Enable case 34']:focus");
    await tab.press("Enter");
    await tab.isTold("Enabled 1 case");
    await tab.visit("Sessions");
    await tab.visit("Cases");
    await tab.reload();
    assert.equal(await tab.count("tbody tr"), 34);
    assert.equal(await tab.valueOf("Arguments"), "draft");
  });
}
