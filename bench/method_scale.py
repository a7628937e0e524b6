#!/usr/bin/env python3
"""Measures `sievert affected` on a large JVM suite in which every class has a full history.

It generates JUnit 4 classes of 20 methods, each of which calls three methods of the classes under test. One method of
each class also calls a helper that all share. The helper is edited and the tests are run until each class has 20 records.
"""

import json
import random
import statistics
import sys
from functools import partial
from pathlib import Path

import harness
from timing import Timed, checked

METHODS = 20
CALLS = 3
NEIGHBOURS = 10
RECORDS = 20
JAVAC = ["javac", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-proc:none"]


class Suite:
    def __init__(self, tree: Path, classes: int, sievert: str, junit: str) -> None:
        self.tree = tree
        self.classes = classes
        self.sievert = sievert
        self.class_path = f"test-classes:classes:{junit}"

    def write(self, name: str, members: list[str]) -> str:
        (self.tree / f"src/{name}.java").write_text(f"public class {name} {{\n{''.join(members)}}}\n")
        return f"src/{name}.java"

    def compile(self, output: str, files: list[str]) -> None:
        checked([*JAVAC, "-cp", self.class_path, "-d", output, *files], self.tree)

    def set_helper(self, version: int) -> None:
        self.compile("classes", [self.write("Helper", [f"static int version() {{ return {version}; }}\n"])])

    def generate(self) -> None:
        draw = random.Random(1)
        (self.tree / "src").mkdir(parents=True)
        self.set_helper(0)
        functions = [f"static int f{number}(int x) {{ return x + {number}; }}\n" for number in range(METHODS)]
        self.compile("classes", [self.write(f"Unit{number}", functions) for number in range(self.classes)])
        tests = []
        for number in range(self.classes):
            units = draw.sample(range(self.classes), NEIGHBOURS)
            methods = []
            for method in range(METHODS):
                calls = [f"Unit{draw.choice(units)}.f{draw.randrange(METHODS)}(1)" for _ in range(CALLS)]
                calls += ["Helper.version()"] if method == 0 else []
                body = f"org.junit.Assert.assertTrue({' + '.join(calls)} > 0);"
                methods.append(f"@org.junit.Test public void case{method}() {{ {body} }}\n")
            tests.append(self.write(f"Unit{number}Test", methods))
        self.compile("test-classes", tests)

    def run(self, *arguments: str) -> Timed:
        tests = [f"Unit{number}Test" for number in range(self.classes)]
        java = ["java", "-XX:TieredStopAtLevel=1", "-cp", self.class_path, "org.junit.runner.JUnitCore", *tests]
        return checked([self.sievert, *arguments, "--", *java], self.tree)

    def measure(self, what: str, runs: int, expected_methods: int) -> None:
        lines = self.run("affected", "--json").output.splitlines()
        decisions = [json.loads(line) for line in lines if line.startswith("{")]
        selected = sum(len(it.get("methods", range(METHODS))) for it in decisions if it["selected"])
        if (len(decisions), selected) != (self.classes, expected_methods):
            sys.exit(f"{what}: {selected} methods of {len(decisions)} classes are selected, not {expected_methods}")
        timings = harness.take_turns({what: partial(self.run, "affected")}, runs)[what]
        cpu = statistics.median(run.cpu for run in timings)
        wall = statistics.median(run.wall for run in timings)
        peak = max(run.megabytes for run in timings)
        print(f"  {what:36}{cpu:7.3f} s CPU {wall:7.3f} s wall {peak:4.0f} MB", flush=True)


def measure_suite(suite: Suite, runs: int) -> None:
    suite.generate()
    for version in range(RECORDS):
        suite.set_helper(version)
        suite.run("test")
    size = sum(file.stat().st_size for file in (suite.tree / ".sievert").rglob("*")) / 1e6
    print(f"{suite.classes * METHODS} methods in {suite.classes} classes; the store takes {size:.0f} MB")
    suite.measure("nothing changed", runs, expected_methods=0)
    suite.set_helper(0)
    suite.measure("back at the oldest record", runs, expected_methods=0)
    suite.set_helper(RECORDS)
    suite.measure("a change that bears on each class", runs, expected_methods=suite.classes)


def main() -> None:
    parser = harness.option_parser(__doc__)
    parser.add_argument("--junit", required=True, metavar="JARS", help="JUnit 4 and Hamcrest, as a class path")
    parser.add_argument("--methods", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--runs", type=int, default=7, help="how many rounds to take the median of")
    parser.add_argument("--work", type=Path, help="generate the suites here and keep them")
    options = parser.parse_args()
    with harness.scratch_folder() as scratch:
        for methods in options.methods:
            tree = (options.work or scratch) / str(methods)
            measure_suite(Suite(tree, methods // METHODS, options.sievert, options.junit), options.runs)


if __name__ == "__main__":
    main()
