#!/usr/bin/env python3
"""Replays commits of a CMake project. At each, one clone builds with Ninja and runs CTest, and another runs Sievert.

Both build incrementally, with the same number of jobs. The project itself is left alone. Exits with 1 if a test fails
under CTest and not under Sievert, or if the two disagree on what builds or on which tests there are.
"""

import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import harness
from harness import Build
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
    """One clone for CTest, and one for each build of Sievert."""

    def __init__(self, project: Path, scratch: Path, builds: list[Build], cmake: list[str], jobs: int) -> None:
        self.plain = scratch / "plain"
        self.selecting = {build: build.folder(scratch) / "selecting" for build in builds}
        self.trees = [self.plain, *self.selecting.values()]
        self.cmake = cmake
        self.jobs = f"-j{jobs}"
        self.report = scratch / "report.xml"
        for tree in self.trees:
            checked(["git", "clone", "--quiet", "--shared", project, tree], scratch)

    def at(self, commit: str) -> dict[Build, Pair]:
        for tree in self.trees:
            checked(["git", "checkout", "--quiet", "--force", commit], tree)
            # Sievert takes its options from this folder, and builds elsewhere.
            if not (tree / "build").exists():
                checked(["cmake", "-GNinja", "-B", "build", *self.cmake], tree)
        full = self.run_full()
        return {build: Pair(full, self.run_selected(build)) for build in self.selecting}

    def run_full(self) -> Run:
        build = ["cmake", "--build", "build", self.jobs]
        steps = [timed(build, self.plain)]
        # CMake does not watch the files that a script globs or copies. Catching up with them is not counted.
        if timed(["cmake", "build"], self.plain).status == 0 and timed(build, self.plain).status == 0:
            steps.append(timed(["ctest", self.jobs, "--output-junit", self.report], self.plain / "build"))
        return read(self.report, steps)

    def run_selected(self, build: Build) -> Run:
        command: list[str | Path] = [build.binary, self.jobs, "test", "--junit", self.report]
        return read(self.report, [timed(command, self.selecting[build])])


def summary(pairs: list[Pair]) -> list[str]:
    full = [pair.full for pair in pairs]
    selected = [pair.selected for pair in pairs]
    share = statistics.mean(len(pair.selected.ran) / len(pair.full.ran) for pair in pairs)
    idle = sum(not run.ran for run in selected)
    return [
        f"{len(pairs)} commits: {share:.1%} of tests selected on average, none in {idle}",
        f"CPU  {sum(run.cpu for run in selected):.1f} s against {sum(run.cpu for run in full):.1f} s",
        f"wall {sum(run.wall for run in selected):.1f} s against {sum(run.wall for run in full):.1f} s",
        f"{sum(len(pair.missed) for pair in pairs)} of {sum(len(run.failed) for run in full)} failures missed",
    ]


def main() -> int:
    parser = harness.timing_parser(__doc__)
    parser.add_argument("project", type=Path, help="a git repository with a CMakeLists.txt")
    parser.add_argument("--to", default="HEAD", help="the last commit")
    parser.add_argument("--commits", type=int, default=30, help="how many first parents, after one that is recorded")
    parser.add_argument("--cmake", action="append", default=[], metavar="ARG", help="as in --cmake=-DTESTS=ON")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    log = ["git", "rev-list", "--first-parent", "--reverse", f"--max-count={options.commits + 1}", options.to]
    commits = checked(log, options.project).output.split()

    print("commit\tran\tCPU s\tfull\twall s\tfull\tfailed\tmissed")
    builds = harness.builds(options)
    pairs: dict[Build, list[Pair]] = {build: [] for build in builds}
    with harness.scratch_folder() as scratch:
        replay = Replay(options.project.resolve(), scratch, builds, options.cmake, options.jobs)
        for commit in commits:
            for build, pair in replay.at(commit).items():
                pairs[build].append(pair)
                print(pair.row(build.label(commit[:8])), flush=True)

    cpu = {}
    for build in builds:
        # The first commit only gives the records.
        built = [pair for pair in pairs[build][1:] if pair.full.ran]
        if not built:
            sys.exit("no commit builds and runs a test")
        for line in summary(built):
            print(build.label(line))
        cpu[build] = sum(pair.selected.cpu for pair in built)
    harness.print_against_baseline("CPU", cpu)
    # A fault of the baseline is printed, but does not fail the build under test.
    return int(any(pair.missed or pair.full.tests != pair.selected.tests for pair in pairs[builds[-1]]))


if __name__ == "__main__":
    sys.exit(main())
