#!/usr/bin/env python3
"""Replays commits of a Maven project, and seeded faults, running the full and the selected suite at each.

The project is cloned into the work folder and is itself left alone. Each result is kept there, so a replay that was
stopped goes on from where it was. Each change is built once, and the times are those of the test step that follows.
Exits with 1 if a failure is missed.
"""

import argparse
import json
import random
import re
import resource
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

FAULTS = {
    " == ": " != ",
    " != ": " == ",
    " < ": " >= ",
    " > ": " <= ",
    " + 1": " - 1",
    " && ": " || ",
    "return true": "return false",
    "return false": "return true",
}
NO_LIMIT = 36_000


@dataclass
class Run:
    completed: bool
    ran: list[str]
    failed: list[str]
    cpu: float
    wall: float


@dataclass
class Pair:
    full: Run
    selected: Run

    @property
    def missed(self) -> set[str]:
        return set(self.full.failed) - set(self.selected.failed)

    def row(self, label: str) -> str:
        return (
            f"{label}\t{len(self.selected.ran)}/{len(self.full.ran)}\t{self.selected.cpu:.1f}\t{self.full.cpu:.1f}"
            f"\t{len(self.full.failed)}\t{' '.join(sorted(self.missed)) or '-'}"
        )


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def git(tree: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=tree, check=True, capture_output=True, text=True).stdout


class Replay:
    def __init__(self, options: argparse.Namespace) -> None:
        self.work: Path = options.work.resolve()
        self.tree, self.full, self.selected = self.work / "tree", self.work / "full", self.work / "selected"
        for folder in self.full, self.selected:
            folder.mkdir(parents=True, exist_ok=True)
        if not self.tree.exists():
            git(self.work, "clone", "--quiet", "--shared", str(options.project.resolve()), "tree")
        self.sievert = str(options.sievert.resolve())
        maven = ["mvn", "--batch-mode", "-Dmaven.test.failure.ignore", *shlex.split(options.maven)]
        self.build, self.test = maven + options.build.split(), maven + options.test.split()
        self.first_store = self.selected / "first-store"

    def run(self, command: list[str], log: Path, cpu_limit: int = NO_LIMIT) -> Run:
        """Outcomes come from Surefire's reports, not from Sievert."""
        for folder in list(self.tree.glob("**/target/surefire-reports")):
            shutil.rmtree(folder)
        cpu, start = children_cpu(), time.monotonic()
        # A fault may loop for ever. The limit is on CPU time, so that a busy machine changes no result.
        with log.open("w") as output:
            limited = ["prlimit", f"--cpu={cpu_limit}", *command]
            status = subprocess.run(limited, cwd=self.tree, stdout=output, stderr=output, check=False).returncode
        cpu, wall = children_cpu() - cpu, time.monotonic() - start
        ran, failed = set(), set()
        for report in self.tree.glob("**/target/surefire-reports/TEST-*.xml") if status == 0 else []:
            name = report.stem.removeprefix("TEST-").split("$")[0]
            ran.add(name)
            suite = ElementTree.parse(report).getroot()
            if suite.find("testcase/failure") is not None or suite.find("testcase/error") is not None:
                failed.add(name)
        return Run(status == 0, sorted(ran), sorted(failed), cpu, wall)

    def builder(self, commit: str, edit: Callable[[], object] = lambda: None) -> Callable[[], bool]:
        """Checks out and builds, when first called."""

        def build() -> bool:
            git(self.tree, "checkout", "--quiet", "--force", commit)
            edit()
            return self.run(self.build, self.work / "build.log").completed

        return cache(build)

    def kept(self, folder: Path, label: str, build: Callable[[], bool], command: list[str], cpu_limit: int) -> Run:
        result = folder / f"{label}.json"
        if not result.exists():
            run = self.run(command, folder / f"{label}.log", cpu_limit) if build() else Run(False, [], [], 0, 0)
            result.write_text(json.dumps(asdict(run)))
        return Run(**json.loads(result.read_text()))

    def run_full(self, label: str, build: Callable[[], bool], cpu_limit: int = NO_LIMIT) -> Run:
        return self.kept(self.full, label, build, self.test, cpu_limit)

    def run_selected(self, label: str, build: Callable[[], bool], before: Path | None, after: Path) -> Run:
        """Starts from a copy of the store `before`."""
        if not (self.selected / f"{label}.json").exists():
            shutil.rmtree(after, ignore_errors=True)
            if before:
                shutil.copytree(before, after)
        command = [self.sievert, "--store", str(after), "test", "--", *self.test]
        return self.kept(self.selected, label, build, command, NO_LIMIT)

    def start(self, commit: str) -> Pair:
        build = self.builder(commit)
        return Pair(self.run_full("first", build), self.run_selected("first", build, None, self.first_store))

    def commits(self, commits: list[str]) -> Iterator[tuple[str, Pair]]:
        before = self.first_store
        for commit in commits:
            label, build = commit[:8], self.builder(commit)
            full, after = self.run_full(label, build), self.selected / f"{label}-store"
            if not full.completed:
                print(f"{label}\tdoes not build")
                continue
            yield label, Pair(full, self.run_selected(label, build, before, after))
            before = after

    def faults(self, commit: str, seed: int, baseline: Run) -> Iterator[tuple[str, Pair]]:
        """Yields the faults that build, end, and make a test fail which passed before."""
        git(self.tree, "checkout", "--quiet", "--force", commit)
        sources = {path: path.read_text("latin-1") for path in sorted(self.tree.glob("**/src/main/java/**/*.java"))}
        sites = [
            (path, number, old)
            for path, text in sources.items()
            for number, line in enumerate(text.split("\n"))
            if not re.match(r"\s*(/?\*|//|for |while )", line)
            for old in FAULTS
            if old in line
        ]
        random.Random(seed).shuffle(sites)
        for path, number, old in sites:
            lines = sources[path].split("\n")
            lines[number] = lines[number].replace(old, FAULTS[old], 1)
            label = f"{path.stem}:{number + 1}:{list(FAULTS).index(old)}"
            build = self.builder(commit, partial(path.write_text, "\n".join(lines), "latin-1"))
            full = self.run_full(label, build, cpu_limit=round(2 * baseline.cpu))
            if set(full.failed) - set(baseline.failed) and set(full.ran) >= set(baseline.ran):
                yield (
                    label,
                    Pair(full, self.run_selected(label, build, self.first_store, self.selected / "fault-store")),
                )

    def report_share_per_class(self, commit: str, tests: list[str]) -> None:
        """From the first records: the tests that depend on a class, as a mean over the classes of the sources."""
        users: dict[str, set[str]] = defaultdict(set)
        always = set()
        for test in tests:
            command = [self.sievert, "--store", str(self.first_store), "deps", "--json", test]
            output = subprocess.run(command, cwd=self.tree, check=True, capture_output=True, text=True).stdout
            for line in map(json.loads, output.splitlines()):
                if line["kind"] == "untraced":
                    always.add(test)
                elif line["kind"] == "class":
                    users[line["name"].split("$")[0]].add(test)
        files = git(self.tree, "ls-tree", "-r", "--name-only", commit)
        classes = [name.replace("/", ".") for name in re.findall(r"src/main/java/([\w/]+)\.java$", files, re.MULTILINE)]
        share = statistics.mean(len(users[name] | always) for name in classes) / len(tests)
        print(f"a change to one of {len(classes)} classes, nested ones included, selects {share:.1%} of test classes")


def show(results: Iterator[tuple[str, Pair]]) -> list[Pair]:
    pairs = []
    for label, pair in results:
        print(pair.row(label), flush=True)
        pairs.append(pair)
    return pairs


def summarise(title: str, pairs: list[Pair]) -> None:
    if pairs:
        selected, full = [pair.selected for pair in pairs], [pair.full for pair in pairs]
        ran, offered = sum(len(run.ran) for run in selected), sum(len(run.ran) for run in full)
        print(
            f"{len(pairs)} {title}: {ran} of {offered} test classes selected ({ran / offered:.1%}); "
            f"CPU {sum(run.cpu for run in selected):.0f} s against {sum(run.cpu for run in full):.0f} s; "
            f"wall {sum(run.wall for run in selected):.0f} s against {sum(run.wall for run in full):.0f} s; "
            f"{sum(len(pair.missed) for pair in pairs)} of {sum(len(run.failed) for run in full)} failures missed"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a git repository with a pom.xml")
    parser.add_argument("range", help="FROM..TO; FROM is recorded, and each later commit that touches Java is replayed")
    parser.add_argument("--work", type=Path, required=True, help="delete `selected` in it to try another binary")
    parser.add_argument("--sievert", type=Path, default=Path("target/release/sievert"))
    parser.add_argument("--faults", type=int, default=0, help="how many faults to seed into FROM")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--maven", default="", metavar="ARGS", help="for each call, as in --maven='-o -Drat.skip'")
    parser.add_argument("--build", default="test-compile", metavar="GOALS", help="[default: %(default)s]")
    parser.add_argument("--test", default="test", metavar="GOALS", help="[default: %(default)s]")
    options = parser.parse_args()
    first = git(options.project, "rev-parse", options.range.split("..")[0]).strip()
    commits = git(options.project, "rev-list", "--first-parent", "--reverse", options.range, "--", "*.java").split()

    replay = Replay(options)
    start = replay.start(first)
    if not start.full.ran or not start.selected.ran:
        sys.exit(f"the build fails or runs no test at {first}; see the logs in {replay.work}, and then delete it")
    print("change\tselected\tCPU s\tfull CPU s\tfailing\tmissed", start.row("first run"), sep="\n", flush=True)
    seeded = show(islice(replay.faults(first, options.seed, start.full), options.faults))
    replayed = show(replay.commits(commits))
    replay.report_share_per_class(first, start.selected.ran)
    summarise("commits", replayed)
    summarise("faults", seeded)
    return int(any(pair.missed or not pair.selected.completed for pair in [start, *seeded, *replayed]))


if __name__ == "__main__":
    sys.exit(main())
