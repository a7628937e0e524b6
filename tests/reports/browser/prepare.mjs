// Runs mutants on the fixtures, once for all scenarios in both browsers.

import { cpSync } from "node:fs";
import { Project } from "./project.mjs";
import { HOSTILE_FILE, MARKUP } from "./samples.mjs";

/** @param {string} name @param {string} folder From this one. */
function copied(name, folder) {
  const project = Project.fixture(name);
  cpSync(new URL(folder, import.meta.url), project.root, { recursive: true });
  return project;
}

/** The page, and what the terminal says of the same results. @param {Project} project */
function writeReports(project) {
  project.write("warnings.txt", project.sievert("report --format html --output report.html").stderr);
  project.sievert("report --format json --output report.json");
  project.sievert("report --output report.txt");
  project.write("mutants.json", JSON.stringify(project.mutants()));
}

const calendar = copied("calendar", "../../../examples/calendar");
calendar.write(
  "cases.txt",
  calendar
    .read("cases.txt")
    .split("\n")
    .filter((_, index) => index % 5 === 0)
    .join("\n"),
);
calendar.sievert("case add --label 'the last leap day' --stdin - -- 2024 2 29 1", "unread\n");
calendar.sievert("mutate --research --operators ORRN,OAAN,OLLN,SSDL,Cccr=10");
writeReports(calendar);

// Each branch has a case of its own, and so a dominator.
const branches = Project.fixture("branches");
const numbers = Array.from({ length: 52 }, (_, number) => number);
const arms = numbers.map((number) => `case ${number}: return !argv[0];`).join("\n");
branches.write(
  "prog.c",
  `int atoi(const char *);\nint main(int argc, char **argv) { switch (atoi(argv[1])) {\n${arms}\n} }\n`,
);
branches.write("cases.txt", numbers.join("\n"));
branches.sievert("mutate --build 'cc prog.c -o prog' --program ./prog --cases cases.txt --operators STRP --research");
writeReports(branches);

// Its file name, source and test name hold markup, control characters and bytes that are not UTF-8.
const odd = Project.fixture("odd");
const hostile = `😀\x7f\x9b */ int f(int n) { return n + sizeof "${MARKUP}\x1b[31m" > 0; }\r\n`;
odd.write(HOSTILE_FILE, Buffer.concat([Buffer.from("/* caf\xe9 ", "latin1"), Buffer.from(hostile)]));
const padding = "1000 | ".repeat(150);
const filler =
  "/* A line that is long enough to wrap in a narrow window, and so is taller than it is taken to be. */\n";
odd.write(
  "src/main.c",
  `int f(int n);
int reversed(int n) { /* \u202e */ return n < 12; }
int wide(int n) { return ${padding}(n >= 77777) | ${padding}0; }
int tall(int n) {
    return n
        != 31;
}
int unmutated(int n) { return n - 1; } // sievert: skip
${filler.repeat(1200)}int main(void) { return !f(1) || reversed(20) || !wide(1) || tall(31) == 1; }
`,
);
const build = "cc ./*.c src/main.c -o prog";
odd.sievert(`mutate --build '${build}' --test './prog # ${MARKUP}' --operators OAAN,OLNG,ORRN --research`);
odd.write("src/main.c", `${odd.read("src/main.c")}/* Edited since. */\n`);
writeReports(odd);

// Of the five mutants of `a > b`, its one case leaves `a >= b` and `a != b` alive.
const lab = copied("lab", "fixtures/lab");
lab.sievert("session new lab --build 'cc prog.c -o prog' --program ./prog --function larger --operators ORRN");
lab.sievert("case add --stdin - -- 5", "71\n");
lab.sievert("mutate");
