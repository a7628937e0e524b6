#!/usr/bin/env python3
"""Replays commits of a CMake project. At each, one clone builds with Ninja and runs CTest, and another runs Sievert.

Both build incrementally, with the same number of jobs. The project itself is left alone. Exits with 1 if a test fails
under CTest and not under Sievert, or if the two disagree on what builds or on which tests there are.
"""

import argparse
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from timing import Timed, checked, timed


@dataclass
class Run:
    """`tests` is empty if the project does not build."""

    tests: set[str]
    ran: set[str]
    failed: set[str]
    cpu: float
    wall: float


@dataclass
class Pair:
    full: Run
    selected: Run

    @property
    def missed(self) -> set[str]:
        return self.full.failed - self.selected.failed

    def row(self, label: str) -> str:
        full, selected = self.full, self.selected
        times = [f"{seconds:.2f}" for seconds in (selected.cpu, full.cpu, selected.wall, full.wall)]
        failures = [f"{len(selected.failed)}/{len(full.failed)}", " ".join(sorted(self.missed)) or "-"]
        return "\t".join([label, f"{len(selected.ran)}/{len(full.ran)}", *times, *failures])


def read(report: Path, steps: list[Timed]) -> Run:
    """Takes the outcomes from a JUnit report, and deletes it."""
    cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() and report.stat().st_size else []
    report.unlink(missing_ok=True)
    return Run(
        tests={case.attrib["name"] for case in cases},
        ran={case.attrib["name"] for case in cases if case.find("skipped") is None},
        failed={case.attrib["name"] for case in cases if case.find("failure") is not None},
        cpu=sum(step.cpu for step in steps),
        wall=sum(step.wall for step in steps),
    )


class Replay:
    def __init__(self, project: Path, scratch: Path, sievert: Path, cmake: list[str], jobs: int) -> None:
        self.plain, self.selecting = self.trees = scratch / "plain", scratch / "selecting"
        self.sievert, self.cmake, self.jobs, self.report = sievert, cmake, f"-j{jobs}", scratch / "report.xml"
        for tree in self.trees:
            checked(["git", "clone", "--quiet", "--shared", project, tree], scratch)

    def at(self, commit: str) -> Pair:
        for tree in self.trees:
            checked(["git", "checkout", "--quiet", "--force", commit], tree)
            # Sievert takes its options from this folder, and builds elsewhere.
            if not (tree / "build").exists():
                checked(["cmake", "-GNinja", "-B", "build", *self.cmake], tree)
        return Pair(self.run_full(), self.run_selected())

    def run_full(self) -> Run:
        build = ["cmake", "--build", "build", self.jobs]
        steps = [timed(build, self.plain)]
        # CMake does not watch the files that a script globs or copies. Catching up with them is not counted.
        if timed(["cmake", "build"], self.plain).status == 0 and timed(build, self.plain).status == 0:
            steps.append(timed(["ctest", self.jobs, "--output-junit", self.report], self.plain / "build"))
        return read(self.report, steps)

    def run_selected(self) -> Run:
        return read(self.report, [timed([self.sievert, self.jobs, "test", "--junit", self.report], self.selecting)])


def summarise(pairs: list[Pair]) -> None:
    full, selected = [pair.full for pair in pairs], [pair.selected for pair in pairs]
    share = statistics.mean(len(pair.selected.ran) / len(pair.full.ran) for pair in pairs)
    print(f"{len(pairs)} commits: {share:.1%} of tests selected on average, none in {sum(not r.ran for r in selected)}")
    print(f"CPU  {sum(run.cpu for run in selected):.1f} s against {sum(run.cpu for run in full):.1f} s")
    print(f"wall {sum(run.wall for run in selected):.1f} s against {sum(run.wall for run in full):.1f} s")
    print(f"{sum(len(pair.missed) for pair in pairs)} of {sum(len(run.failed) for run in full)} failures missed")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a git repository with a CMakeLists.txt")
    parser.add_argument("--to", default="HEAD", help="the last commit")
    parser.add_argument("--commits", type=int, default=30, help="how many first parents, after one that is recorded")
    parser.add_argument("--cmake", action="append", default=[], metavar="ARG", help="as in --cmake=-DTESTS=ON")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--sievert", type=Path, default=Path("target/release/sievert"))
    options = parser.parse_args()
    log = ["git", "rev-list", "--first-parent", "--reverse", f"--max-count={options.commits + 1}", options.to]
    commits = checked(log, options.project).output.split()

    print("commit\tran\tCPU s\tfull\twall s\tfull\tfailed\tmissed")
    pairs: list[Pair] = []
    with tempfile.TemporaryDirectory() as scratch:
        project, sievert = options.project.resolve(), options.sievert.resolve()
        replay = Replay(project, Path(scratch), sievert, options.cmake, options.jobs)
        for commit in commits:
            pairs.append(replay.at(commit))
            print(pairs[-1].row(commit[:8]), flush=True)
    built = [pair for pair in pairs[1:] if pair.full.ran]
    if not built:
        sys.exit("no commit builds and runs a test")
    summarise(built)
    return int(any(pair.missed or pair.full.tests != pair.selected.tests for pair in pairs))


if __name__ == "__main__":
    sys.exit(main())
