// The UI: test sessions, checkpoints, runs, and what other tabs and the terminal do meanwhile.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { audit } from "./audit.mjs";
import { Project } from "./project.mjs";
import { openUi, scenario } from "./scenario.mjs";
import { Tab } from "./tab.mjs";

export function sessionScenarios() {
  scenario("ui: a lone C file leads to a score, with Sievert's proposals", async (test) => {
    const project = Project.empty();
    project.write("prog.c", Project.fixture("lab").read("prog.c"));
    const tab = await openUi(test, project);
    await tab.sees("No mutants yet");
    await audit(tab, "ui-empty");
    await tab.click("Run mutants");
    await tab.sees("proposes a build command and a program");
    assert.equal(await tab.valueOf("Build command"), "cc prog.c -o prog");
    assert.equal(await tab.valueOf("Program"), "./prog");
    assert.equal(await tab.count("[placeholder]"), 0);

    await tab.pointOf("Create");
    await tab.enter("Build command", "cc missing.c");
    await tab.press("Enter");
    await tab.isTold("does not build");
    await tab.lacks("--build");
    await tab.hasInSight("form button[type=submit]");
    await audit(tab, "ui-new-session");
    await tab.enter("Build command", "cc prog.c -o prog");
    await tab.enter("Program", "");
    await tab.press("Enter");
    await tab.sees("proposes to run cases on its program");
    await tab.click("Create");
    await tab.isTold("Created the test session lab");

    await tab.click("Run mutants");
    await tab.isTold("add or enable one first");
    await tab.enter("Standard input", "7\n");
    await tab.enter("Arguments", "5");
    await tab.doubleClick("Add");
    await tab.isTold("Added case 1");
    await tab.enter("Arguments", "6");
    await tab.press("Enter", "Enter");
    await tab.isTold("Added case 2");
    assert.equal(project.cases().length, 2);

    await tab.visit("Generate");
    await tab.click("Clear");
    await tab.enter("Percentage of ORRN", "100");
    await tab.click("Count");
    await tab.sees("make 10 mutants");
    await tab.click("Generate", "form button");
    await tab.isTold("Generated 10 new mutants");
    await tab.enter("Function", "larger");
    await tab.press("Enter");
    await tab.isTold("5 of 10 mutants active");
    await tab.click("Run mutants");
    await tab.isTold("Mutation score 60.0%: ");
    assert.equal(await tab.valueOf("Function"), "larger");
    await tab.reload();
    assert.deepEqual([await tab.valueOf("Percentage of ORRN"), await tab.valueOf("Percentage of SSDL")], ["100", "0"]);
    await tab.sees("make 10 mutants");
    await audit(tab, "ui-generate");
  });

  scenario("ui: checkpoints lose nothing, and a test session can be edited and deleted", async (test) => {
    const project = Project.copyOf("lab");
    project.sievert("session copy lab twin");
    const tab = await openUi(test, project, "#view=sessions");
    await tab.click("Save");
    await tab.isTold("Saved lab");
    project.sievert("case add -- 9");
    project.sievert(`--session twin mutant equivalent ${project.mutant("a >= b").id}`);
    await tab.sees("2", "td[data-title=Cases]");
    await tab.doubleClick("Save");
    await tab.sees("Replace the checkpoint “saved”?");
    await audit(tab, "ui-question");
    await tab.press("Escape");
    await tab.doubleClick("Restore");
    await tab.isTold("Restored lab to its checkpoint saved");
    assert.equal(project.cases().length, 1);
    assert.equal(project.mutant("a >= b", "--session twin").status, "equivalent");
    await tab.choose("Go back to", "u");
    await tab.doubleClick("Restore");
    await tab.isTold("to its checkpoint undo");
    assert.equal(project.cases().length, 2);

    await tab.click("Edit lab");
    await tab.enter("Program", "");
    await tab.enter("Test command", "./prog 1");
    await audit(tab, "ui-sessions");
    await tab.press("Enter");
    await tab.isTold("Changed the settings of lab");
    await tab.visit("Cases");
    await tab.sees("Cases need a program");
    await tab.goTo(`#mutant=${project.mutant("a != b").id}`);
    await tab.sees("Mark as equivalent");
    await tab.lacks("Try an input");

    await tab.visit("Sessions");
    await tab.click("Delete lab");
    await tab.click("Delete");
    await tab.isTold("Deleted the test session lab");
    await tab.click("Switch to twin");
    await tab.sees("twin", "h1");
  });

  scenario("ui: every tab follows a run, and what the terminal does", async (test) => {
    const project = Project.copyOf("lab");
    // This build waits until the gate is open.
    const outside = Project.empty();
    const gate = join(outside.root, "gate");
    const build = `until [ -e ${gate} ]; do sleep 0.2; done; cc prog.c -o prog`;
    project.sievert("session copy lab slow");
    outside.write("gate", "");
    project.sievert(`--session slow session edit --build '${build}' --writable ${outside.root}`);
    const server = await project.serve(test, "--session=lab");
    const first = await Tab.open(test, server.address);
    await first.sees("60.0%", ".score");
    project.sievert("session use slow");
    await first.sees("slow", "h1");
    await first.sees("No score", ".score");

    rmSync(gate);
    project.write("notes.txt", "A new file has the project built again.");
    await first.click("Run mutants");
    await first.sees("Building", "#notices");
    await first.reload();
    await first.sees("Building", "#notices");
    await first.click("Cancel");
    await first.isTold("Cancelled");
    await first.click("Run mutants");
    const second = await Tab.open(test, server.address);
    await second.sees("Building", "#notices");
    await audit(second, "ui-progress");
    outside.write("gate", "");
    for (const tab of [second, first]) {
      await tab.isTold("Mutation score 60.0%");
      await tab.sees("60.0%", ".score");
    }

    await first.page.bringToFront();
    project.sievert("case add --stdin - -- 5", "2\n");
    await first.sees("60.0% to 100.0%\nnot final", ".score");
    await first.sees("Not final: with 2 pending mutants");
    await first.lacks("Mutation score");
    await audit(first, "ui-partial");
    project.sievert("mutant run");
    await first.sees("80.0%\nmutation score", ".score");
    project.sievert("session delete slow");
    await first.until("left the deleted test session", async () => !(await first.text("h1")).includes("slow"));
    project.sievert("session use lab");
    await first.sees("60.0%", ".score");
    await first.lacks("unknown test session");
    await server.stop();
    await first.sees("This page may be out of date");
  });

  scenario("ui: Selection keeps its result, and shows a compile error in its place", async (test) => {
    const project = Project.empty();
    project.write("prog.c", "int main(void) { return 0; }\n");
    const cmake = "project(p C)\nadd_compile_options(-fdiagnostics-color=always)\nadd_executable(prog prog.c)";
    project.write(
      "CMakeLists.txt",
      `cmake_minimum_required(VERSION 3.16)\n${cmake}\nenable_testing()\nadd_test(runs prog)\n`,
    );
    // Ninja would strip the colours itself.
    execFileSync("cmake", ["-B", "build", "-G", "Unix Makefiles"], { cwd: project.root });
    const tab = await openUi(test, project, "#view=selection");
    await tab.click("Analyse");
    await tab.sees("1 of 1 test would run");
    await tab.visit("Cases");
    await tab.back();
    await tab.reload();
    await tab.sees("1 of 1 test would run");
    await audit(tab, "ui-selection");

    project.write("prog.c", "int main(void) { return missing; }\n");
    await tab.click("Analyse");
    await tab.sees("The analysis failed");
    assert.match(await tab.text("main .screen"), /prog.c:1:25: error: .missing. undeclared/);
    assert.doesNotMatch(await tab.text(), /␛|\ufffd|would run/);
    await audit(tab, "ui-selection-error");
  });

  scenario("ui: Selection draws what has been saved, here and by the jobs of a share", async (test) => {
    const share = Project.empty().root;
    const settings = `[test]\neach = ["tests/*.sh"]\ncommand = ["sh", "{}"]\nshare = "${share}"\n`;
    const [job, project] = [Project.empty(), Project.empty()];
    for (const checkout of [job, project]) {
      checkout.write("sievert.toml", settings);
      checkout.write("tests/a.sh", "sleep 0.2; read -r line < '<b>.txt'\n");
    }
    for (const text of ["one", "two", "two"]) {
      job.write("<b>.txt", `${text}\n`);
      job.sievert("test --share-write --shadow");
    }
    const tab = await openUi(test, project, "#view=selection");
    await tab.sees("No run of sievert test is known yet");
    await tab.click("Read the share");
    await tab.sees("saved in 3 runs");
    await tab.sees("and missed 0 failures");
    await tab.sees("--ignore-files '<b>.txt'");
    await audit(tab, "ui-savings");
  });
}
