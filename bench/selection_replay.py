#!/usr/bin/env python3
"""Replays commits of a Maven project, and then seeded faults, running the full and the selected suite at each.

The project is cloned twice into a temporary folder and is itself left alone. Exits with 1 if a failure is missed.
"""

import argparse
import json
import random
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

FAULTS = {" == ": " != ", " != ": " == ", " < ": " >= ", " > ": " <= ", " + 1": " - 1", " && ": " || ",
          "return true": "return false", "return false": "return true"}


@dataclass
class Run:
    built: bool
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
        return (f"{label}\t{len(self.selected.ran)}/{len(self.full.ran)}\t{self.selected.cpu:.1f}\t{self.full.cpu:.1f}"
                f"\t{len(self.full.failed)}\t{' '.join(sorted(self.missed)) or '-'}")


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_tests(command: list[str], tree: Path, cpu_limit: int) -> Run:
    """Outcomes come from Surefire's reports, not from Sievert."""
    for folder in list(tree.glob("**/target/surefire-reports")):
        shutil.rmtree(folder)
    cpu, start = children_cpu(), time.monotonic()
    # A fault may loop for ever. The limit is on CPU time, so that a busy machine changes no result.
    process = subprocess.run(command, cwd=tree, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False,
                             preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (cpu_limit, cpu_limit)))
    run = Run(process.returncode == 0, set(), set(), children_cpu() - cpu, time.monotonic() - start)
    for report in tree.glob("**/target/surefire-reports/TEST-*.xml") if run.built else []:
        name = report.stem.removeprefix("TEST-").split("$")[0]
        run.ran.add(name)
        suite = ElementTree.parse(report).getroot()
        if suite.find("testcase/failure") is not None or suite.find("testcase/error") is not None:
            run.failed.add(name)
    return run


def git(tree: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=tree, check=True, capture_output=True, text=True).stdout


class Replay:
    def __init__(self, project: Path, scratch: Path, sievert: Path, maven: list[str]) -> None:
        self.plain, self.selecting = self.trees = scratch / "plain", scratch / "selecting"
        for tree in self.trees:
            git(scratch, "clone", "--quiet", "--shared", str(project), str(tree))
        self.sievert = str(sievert)
        self.maven = ["mvn", "--batch-mode", "-Dmaven.test.failure.ignore", *maven]

    def check_out(self, commit: str) -> None:
        for tree in self.trees:
            git(tree, "checkout", "--quiet", "--force", commit)

    def run_full(self, cpu_limit: int = 36_000) -> Run:
        return run_tests(self.maven, self.plain, cpu_limit)

    def run_selected(self) -> Run:
        return run_tests([self.sievert, "test", "--", *self.maven], self.selecting, 36_000)

    def share_per_class(self, tests: set[str]) -> float:
        """The share of the tests that depend on a class, as a mean over the project's classes."""
        classes = {".".join(path.with_suffix("").relative_to(folder).parts)
                   for folder in self.selecting.glob("**/target/classes") for path in folder.rglob("*.class")}
        uses = 0
        for test in tests:
            lines = subprocess.run([self.sievert, "deps", "--json", test], cwd=self.selecting, check=True,
                                   capture_output=True, text=True).stdout.splitlines()
            uses += len(classes & {line["name"] for line in map(json.loads, lines) if line["kind"] == "class"})
        return uses / len(classes) / len(tests)

    def faults(self, seed: int, baseline: Run) -> Iterator[tuple[str, Pair]]:
        """Yields the faults that build, end, and make a test fail which passed before."""
        sites = [(path.relative_to(self.plain), number, old)
                 for path in sorted(self.plain.glob("**/src/main/java/**/*.java"))
                 for number, line in enumerate(path.read_text("latin-1").split("\n"))
                 if not re.match(r"\s*(/?\*|//|for |while )", line)
                 for old in FAULTS if old in line]
        random.Random(seed).shuffle(sites)
        store, saved = self.selecting / ".sievert", self.selecting.with_name("saved-store")
        shutil.copytree(store, saved)
        for path, number, old in sites:
            lines = (self.plain / path).read_text("latin-1").split("\n")
            lines[number] = lines[number].replace(old, FAULTS[old], 1)
            for tree in self.trees:
                (tree / path).write_text("\n".join(lines), "latin-1")
            full = self.run_full(cpu_limit=round(2 * baseline.cpu))
            if full.failed - baseline.failed and full.ran >= baseline.ran:
                yield f"{path.name}:{number + 1}", Pair(full, self.run_selected())
                shutil.rmtree(store)
                shutil.copytree(saved, store)
            self.check_out("HEAD")


def summarise(title: str, pairs: list[Pair]) -> None:
    if pairs:
        share = statistics.mean(len(pair.selected.ran) / len(pair.full.ran) for pair in pairs)
        print(f"{len(pairs)} {title}: {share:.1%} of test classes selected; "
              f"CPU {sum(p.selected.cpu for p in pairs):.0f} s against {sum(p.full.cpu for p in pairs):.0f} s; "
              f"wall {sum(p.selected.wall for p in pairs):.0f} s against {sum(p.full.wall for p in pairs):.0f} s; "
              f"{sum(len(p.missed) for p in pairs)} of {sum(len(p.full.failed) for p in pairs)} failing classes missed")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a git repository with a pom.xml")
    parser.add_argument("range", help="FROM..TO; FROM is recorded, and each later commit that touches Java is replayed")
    parser.add_argument("--sievert", type=Path, default=Path("target/release/sievert"))
    parser.add_argument("--faults", type=int, default=0, help="how many faults to seed into FROM")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--maven", action="append", default=[], metavar="ARG", help="as in --maven=-Drat.skip")
    parser.add_argument("--goals", default="test", help="what Maven is to run [default: test]")
    options = parser.parse_args()
    first = git(options.project, "rev-parse", options.range.split("..")[0]).strip()
    commits = git(options.project, "rev-list", "--first-parent", "--reverse", options.range, "--", "*.java").split()

    with tempfile.TemporaryDirectory() as scratch:
        replay = Replay(options.project.resolve(), Path(scratch), options.sievert.resolve(),
                        options.maven + options.goals.split())
        replay.check_out(first)
        start = Pair(replay.run_full(), replay.run_selected())
        if not start.full.ran:
            sys.exit(f"`{' '.join(replay.maven)}` fails or runs no test at {first}")
        print("change\tselected\tCPU s\tfull CPU s\tfailing\tmissed", start.row("first run"), sep="\n")
        print(f"a class is a dependency of {replay.share_per_class(start.selected.ran):.1%} of tests", flush=True)
        seeded: list[Pair] = []
        for _, (label, pair) in zip(range(options.faults), replay.faults(options.seed, start.full)):
            seeded.append(pair)
            print(pair.row(label), flush=True)
        if seeded:
            shutil.copytree(Path(scratch, "saved-store"), replay.selecting / ".sievert", dirs_exist_ok=True)
        replayed: list[Pair] = []
        for commit in commits:
            replay.check_out(commit)
            pair = Pair(replay.run_full(), replay.run_selected())
            print(pair.row(commit[:8]) if pair.full.built else f"{commit[:8]}\tdoes not build", flush=True)
            replayed += [pair] if pair.full.built else []
    summarise("commits", replayed)
    summarise("faults", seeded)
    broken = [pair for pair in [start, *seeded, *replayed] if pair.missed or not pair.selected.built]
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
