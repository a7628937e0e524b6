#!/usr/bin/env python3
"""Measures what collecting and analysing cost, beside a plain run and Ekstazi, on a compiled JUnit 4 Maven project.

The variants take turns, in a copy of the project, and each figure is a median. CPU time is that of the whole
process tree. The rounds of collection are kept in the work folder, so a second call measures only the analysis.
With a baseline, every round is measured anew and none is kept.
"""

import json
import shlex
import shutil
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import harness
from harness import Build
from timing import checked

FIRST_COLLECTION = "Sievert, first collection"
LATER_COLLECTION = "Sievert, later collection"
ANALYSIS = "Sievert, analysis"


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float


def measure(command: list[str], tree: Path, *deleted_first: str | Path) -> Cost:
    for folder in deleted_first:
        shutil.rmtree(tree / folder, ignore_errors=True)
    run = checked(command, tree)
    return Cost(run.cpu, run.wall, run.megabytes)


class Subject:
    """One build's copy of the project. It has its own cache too, since builds evict each other's entries."""

    def __init__(self, build: Build, project: Path, work: Path, launch: list[str]) -> None:
        folder = build.folder(work) if build.is_baseline else work
        self.build = build
        self.launch = launch
        self.tree = folder / "tree"
        self.cache = folder.resolve() / "cache"
        if not self.tree.exists():
            shutil.copytree(project, self.tree, ignore=shutil.ignore_patterns(".git"))

    def command(self, *arguments: str) -> list[str]:
        return ["env", f"XDG_CACHE_HOME={self.cache}", self.build.binary, *arguments, "--", *self.launch]

    def run(self, *arguments: str) -> Cost:
        return measure(self.command(*arguments), self.tree)

    def first_collection(self) -> Cost:
        return measure(self.command("test"), self.tree, ".sievert", self.cache / "sievert/probes")


def kept_rounds(variants: dict[str, Callable[[], Cost]], rounds: int, log: Path) -> dict[str, list[Cost]]:
    """Measures only the rounds that the log lacks."""
    log.touch()
    for _ in range(len(log.read_text().splitlines()), rounds):
        costs = {name: asdict(run()) for name, run in variants.items()}
        with log.open("a") as file:
            print(json.dumps(costs), file=file)
    logged = [json.loads(line) for line in log.read_text().splitlines()]
    return {name: [Cost(**costs[name]) for costs in logged] for name in variants}


def report(costs: dict[str, list[Cost]], builds: list[Build], compared: list[str]) -> None:
    """Shares are of the first variant. `compared` names the variants that each build has."""
    medians = {name: statistics.median(run.cpu for run in runs) for name, runs in costs.items()}
    reference = next(iter(medians.values()))
    for name, runs in costs.items():
        spread = f"{min(run.cpu for run in runs):.3f} to {max(run.cpu for run in runs):.3f}"
        wall = statistics.median(run.wall for run in runs)
        megabytes = statistics.median(run.megabytes for run in runs)
        cpu = medians[name]
        print(f"{name:36}{cpu:8.3f} s CPU ({spread}){cpu / reference:8.1%}{wall:8.3f} s wall{megabytes:6.0f} MB")
    for name in compared:
        harness.print_against_baseline(f"{name}, CPU", {build: medians[build.label(name)] for build in builds})


def measure_analysis(subjects: list[Subject], ekstazi: Path | None, runs: int, tests: int) -> None:
    current = subjects[-1]
    checker = ["java", "-cp", str(ekstazi), "org.ekstazi.check.AffectedChecker", ".ekstazi"]
    variants: dict[str, Callable[[], Cost]] = {}
    if ekstazi:
        variants["Ekstazi, analysis"] = partial(measure, checker, current.tree)
    for subject in subjects:
        # The records must be those of this environment and this binary.
        subject.run("test")
        variants[subject.build.label(ANALYSIS)] = partial(subject.run, "affected")
    report(harness.take_turns(variants, runs), [subject.build for subject in subjects], [ANALYSIS])
    selected = subprocess.check_output(current.command("affected"), cwd=current.tree).splitlines()
    print(f"with nothing changed, Sievert skips {tests - len(selected)}")
    if ekstazi:
        unaffected = subprocess.check_output(checker, cwd=current.tree).splitlines()
        print(f"with nothing changed, Ekstazi skips {len(unaffected)}")


def main() -> None:
    parser = harness.timing_parser(__doc__, runs=10)
    parser.add_argument("project", type=Path)
    parser.add_argument("--tests", type=Path, required=True, help="a file with the names of the test classes")
    parser.add_argument("--libraries", required=True, help="the rest of the tests' class path")
    parser.add_argument("--ekstazi", type=Path, help="its agent jar, to measure beside")
    parser.add_argument("--work", type=Path, required=True, help="not under /tmp, where Ekstazi records nothing")
    parser.add_argument("--java", default="java", metavar="COMMAND", help="as in --java='java -Xmx512m'")
    options = parser.parse_args()
    builds = harness.builds(options)
    ekstazi = options.ekstazi.resolve() if options.ekstazi else None
    java = shlex.split(options.java)
    tests = options.tests.read_text().split()
    junit = ["-cp", f"target/test-classes:target/classes:{options.libraries}", "org.junit.runner.JUnitCore", *tests]
    options.work.mkdir(parents=True, exist_ok=True)
    subjects = [Subject(build, options.project, options.work, [*java, *junit]) for build in builds]
    tree = subjects[-1].tree

    variants: dict[str, Callable[[], Cost]] = {"plain run": partial(measure, [*java, *junit], tree)}
    for subject in subjects:
        # The first use of a binary builds its agent, which is no cost of collecting.
        subject.run("test")
        variants[subject.build.label(FIRST_COLLECTION)] = subject.first_collection
        variants[subject.build.label(LATER_COLLECTION)] = partial(subject.run, "test", "--all")
    if ekstazi:
        agent = f"-javaagent:{ekstazi}=mode=JUNIT,dependencies.nio=true"
        variants["Ekstazi, collection with files"] = partial(measure, [*java, agent, *junit], tree, ".ekstazi")
    if options.baseline:
        costs = harness.take_turns(variants, options.runs)
    else:
        costs = kept_rounds(variants, options.runs, options.work / "rounds.jsonl")
    print(f"{len(tests)} test classes, medians of {len(costs['plain run'])}")
    report(costs, builds, [FIRST_COLLECTION, LATER_COLLECTION])
    measure_analysis(subjects, ekstazi, options.runs, len(tests))


if __name__ == "__main__":
    main()
