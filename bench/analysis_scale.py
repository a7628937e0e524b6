#!/usr/bin/env python3
"""Measures `sievert test` on a large suite in which nothing has changed.

It generates shell scripts that each open some of a pool of data files, and has Sievert run and record them. At the end
it edits one data file, and checks that exactly the scripts which open it are selected.
"""

import argparse
import json
import random
import statistics
import sys
from functools import partial
from pathlib import Path

import harness
from harness import Build
from timing import Timed, checked

EACH = ["--each", "tests/*.sh", "--", "sh"]


def generate(tree: Path, options: argparse.Namespace) -> set[str]:
    """Writes the same suite each time, and returns the tests that open the first data file."""
    draw = random.Random(1)
    reads = {f"tests/{test}.sh": draw.sample(range(options.files), options.reads) for test in range(options.tests)}
    for folder in "data", "tests":
        (tree / folder).mkdir()
    for number in range(options.files):
        (tree / f"data/{number}").write_bytes(draw.randbytes(4096))
    for test, numbers in reads.items():
        (tree / test).write_text("".join(f": < data/{number}\n" for number in numbers))
    return {test for test, numbers in reads.items() if 0 in numbers}


def run_suite(build: Build, tree: Path) -> Timed:
    return checked([build.binary, "test", *EACH], tree)


def record(build: Build, tree: Path, tests: int) -> None:
    first = run_suite(build, tree)
    entries = len(checked([build.binary, "deps", "--json", "tests/0.sh"], tree).output.splitlines())
    print(build.label(f"{tests} tests with {entries} entries each"))
    print(
        build.label(f"first run {first.cpu:7.3f} s CPU {first.wall:7.3f} s wall {first.megabytes:4.0f} MB"), flush=True
    )


def summarise(build: Build, runs: list[Timed], tests: int) -> float:
    """Returns the median CPU time."""
    for run in runs:
        if f"ran 0 tests, skipped {tests}," not in run.output:
            sys.exit(build.label(f"a test ran again:\n{run.output[-2000:]}"))
    cpu = statistics.median(run.cpu for run in runs)
    wall = statistics.median(run.wall for run in runs)
    peak = max(run.megabytes for run in runs)
    figures = f"{cpu:7.3f} s CPU {wall:7.3f} s wall {peak:4.0f} MB"
    print(build.label(f"no change {figures} (medians of {len(runs)}, and the peak)"))
    return cpu


def check_edit(build: Build, tree: Path, readers: set[str]) -> None:
    (tree / "data/0").write_text("edited")
    lines = checked([build.binary, "affected", "--json", *EACH], tree).output.splitlines()
    decisions = [json.loads(line) for line in lines if line.startswith("{")]
    if {decision["test"] for decision in decisions if decision["selected"]} != readers:
        sys.exit(build.label("an edit selects other tests than those which open the file"))


def main() -> None:
    parser = harness.timing_parser(__doc__, runs=11)
    parser.add_argument("--tests", type=int, default=10_000)
    parser.add_argument("--reads", type=int, default=100, help="how many data files each test opens")
    parser.add_argument("--files", type=int, default=10_000, help="how many data files there are, of 4 KiB each")
    options = parser.parse_args()

    with harness.scratch_folder() as scratch:
        trees = {build: build.folder(scratch) for build in harness.builds(options)}
        readers = {build: generate(tree, options) for build, tree in trees.items()}
        for build, tree in trees.items():
            record(build, tree, options.tests)
        runs = harness.take_turns({build: partial(run_suite, build, trees[build]) for build in trees}, options.runs)
        cpu = {build: summarise(build, runs[build], options.tests) for build in trees}
        harness.print_against_baseline("no change, CPU", cpu)
        for build, tree in trees.items():
            check_edit(build, tree, readers[build])


if __name__ == "__main__":
    main()
