#!/usr/bin/env python3
"""Replays a made-up week of a team's CI on a JVM project: main, three branches that merge, and one share.

Each push starts a job for every JDK and shard, in a fresh checkout at a path of its own. A commit edits one method
harmlessly, or plants a fault, or takes one back. The script fails if a job lacks a failure that a plain run has, or
runs a test method that has passed on that JDK with the same inputs. A failed job that is tried again is counted apart,
since a class that has failed runs whole, with those that it inherits from.

A method's inputs are those of the tree's edits that select it when each is made alone.
"""

import argparse
import json
import os
import random
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import harness
import jvm_faults
from jvm_faults import Fault, Report
from timing import checked

SHARDS = 2
BRANCHES = ["one", "two", "three"]
Tree = frozenset[Fault]


@dataclass
class Team:
    sievert: str
    command: list[str]
    build: str | None
    reports: Path
    jdks: list[Path]
    scratch: Path
    log: TextIO
    jobs: int = 0
    cpu: float = 0
    methods_run: int = 0
    failures: int = 0
    missed: list[str] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)
    retried: int = 0
    """The passes that were repeated when a failed job was tried again."""
    failed_jobs: set[tuple[Path, int, Tree]] = field(default_factory=set)
    passes: set[tuple[Path, str, Tree]] = field(default_factory=set)
    selections: dict[tuple[Fault, Path, int], set[str]] = field(default_factory=dict)
    """What each edit selects alone, by JDK and shard. A class that is selected whole has no method after its `#`."""

    def built(self, tree: Tree) -> Path:
        folder = harness.fresh_copy(self.scratch / "base", self.scratch / "built")
        for edit in tree:
            edit.plant(folder)
        if not jvm_faults.build(self.build, folder, sorted({edit.file for edit in tree})):
            sys.exit(f"these edits do not build: {', '.join(map(str, tree))}")
        return folder

    def on(self, jdk: Path, *wrapper: str | Path) -> list[str | Path]:
        variables = [f"JAVA_HOME={jdk}", f"PATH={jdk}/bin:{os.environ['PATH']}", f"GITHUB_RUN_ID={self.jobs}"]
        return ["env", *variables, *wrapper, *self.command]

    def first_store(self, jdk: Path, shard: int) -> Path:
        return self.scratch / f"first-{self.jdks.index(jdk)}-{shard}"

    def learn(self, edit: Fault) -> None:
        folder = self.built(frozenset([edit]))
        for jdk in self.jdks:
            for shard in range(1, SHARDS + 1):
                store = ["--store", str(self.first_store(jdk, shard))]
                asking = [self.sievert, *store, "affected", "--json", "--shard", f"{shard}/{SHARDS}", "--"]
                lines = checked(self.on(jdk, *asking), folder).output.splitlines()
                selected = [it for it in (json.loads(line) for line in lines if line.startswith("{")) if it["selected"]]
                names = {f"{it['test']}#{method}" for it in selected for method in it.get("methods", [""])}
                self.selections[edit, jdk, shard] = {jvm_faults.without_parameters(name) for name in names}

    def inputs(self, method: str, tree: Tree, jdk: Path, shard: int) -> Tree:
        names = {method.replace("$", "#"), class_of(method) + "#"}
        return frozenset(edit for edit in tree if names & self.selections[edit, jdk, shard])

    def job(self, built: Path, tree: Tree, jdk: Path, shard: int) -> Report:
        self.jobs += 1
        checkout = harness.fresh_copy(built, self.scratch / f"job-{self.jobs}")
        flags = ["--share", str(self.scratch / "share"), "--share-write", "--shard", f"{shard}/{SHARDS}"]
        report = jvm_faults.run_tests(self.on(jdk, self.sievert, "-vv", "test", *flags, "--"), checkout, self.reports)
        self.log.write(f"=== job {self.jobs}\n{report.run.output}")
        if not self.first_store(jdk, shard).exists():
            shutil.copytree(checkout / ".sievert", self.first_store(jdk, shard))
        shutil.rmtree(checkout)
        self.cpu += report.run.cpu
        self.methods_run += len(report.ran)
        for method in sorted(report.ran):
            key = (jdk, method, self.inputs(method, tree, jdk, shard))
            if key in self.passes and (jdk, shard, tree) in self.failed_jobs:
                self.retried += 1
            elif key in self.passes:
                self.repeated.append(f"job {self.jobs}: {method}")
            if method not in report.failed:
                self.passes.add(key)
        if report.failed:
            self.failed_jobs.add((jdk, shard, tree))
        return report

    def plain_run(self, built: Path, jdk: Path) -> Report:
        return jvm_faults.run_tests(self.on(jdk, "timeout", "--kill-after=5", "120"), built, self.reports)

    def pipeline(self, what: str, tree: Tree, has_fault: bool = False) -> None:
        for edit in tree:
            if (edit, self.jdks[0], 1) not in self.selections:
                self.learn(edit)
        built = self.built(tree)
        counts = []
        for jdk in self.jdks:
            reports = [self.job(built, tree, jdk, shard) for shard in range(1, SHARDS + 1)]
            failed = set.union(*(report.failed for report in reports))
            expected = self.plain_run(built, jdk).failed if has_fault else set()
            self.failures += len(expected)
            self.missed += sorted(expected - failed)
            if failed - expected:
                sys.exit(f"{what}: these fail only under selection: {sorted(failed - expected)}")
            counts += [len(report.ran) for report in reports]
        print(f"{what}: the jobs ran {counts}; so far {len(self.repeated)} repeated", flush=True)


def class_of(method: str) -> str:
    return method.split("#")[0].split("$")[0]


def harmless_edits(team: Team, draw: random.Random) -> Iterator[Fault]:
    """Each puts a call that does nothing before a `return`."""
    base = team.scratch / "base"
    edits = []
    for path in sorted(base.glob("src/main/**/*.java")):
        for number, line in enumerate(path.read_bytes().split(b"\n"), start=1):
            if line.lstrip().startswith(b"return "):
                edits.append(Fault(str(path.relative_to(base)), number, "return ", "Integer.signum(0); return "))
    draw.shuffle(edits)
    return iter(edits)


def failing_faults(team: Team, seed: int) -> Iterator[Fault]:
    base = team.scratch / "base"
    for fault in jvm_faults.shuffled_faults(base, seed):
        with jvm_faults.planted(fault, team.build, base) as builds:
            fails = builds and bool(team.plain_run(base, team.jdks[0]).failed)
        if fails:
            yield fault


def replay(team: Team, days: int, seed: int) -> None:
    draw = random.Random(seed)
    edits, faults = harmless_edits(team, draw), failing_faults(team, seed)
    main: Tree = frozenset()
    branches = dict.fromkeys(BRANCHES, main)
    team.pipeline("main", main)
    for day in range(days):
        for name in BRANCHES:
            branches[name] |= {next(edits)}
            team.pipeline(f"a commit on {name}", branches[name])
        name = draw.choice(BRANCHES)
        fault = next(faults)
        team.pipeline(f"the fault {fault} on {name}", branches[name] | {fault}, has_fault=True)
        team.pipeline("the job is tried again", branches[name] | {fault}, has_fault=True)
        team.pipeline("the fault is taken back", branches[name])
        merged = BRANCHES[day % len(BRANCHES)]
        main |= branches[merged]
        team.pipeline(f"{merged} is merged", main)
        branches[merged] = main


def main() -> None:
    parser = harness.option_parser(__doc__)
    jvm_faults.add_options(parser)
    parser.add_argument("--jdk", type=Path, action="append", required=True, metavar="HOME", help="may repeat")
    parser.add_argument("--days", type=int, default=5)
    parser.add_argument("--log", type=argparse.FileType("w"), default=os.devnull, help="gets the output of each job")
    options, command = harness.parse_with_flags(parser)
    with harness.scratch_folder() as scratch:
        team = Team(options.sievert, command, options.build, options.reports, options.jdk, scratch, options.log)
        base = harness.fresh_copy(options.project, scratch / "base")
        plain = [team.plain_run(base, jdk) for jdk in team.jdks]
        if any(report.failed or not report.ran for report in plain):
            sys.exit("the project's tests must run and pass on each JDK")
        replay(team, options.days, options.seed)
        size = sum(file.stat().st_size for file in (scratch / "share").rglob("*") if file.is_file()) / 1e6

    pipelines = team.jobs // (SHARDS * len(team.jdks))
    every_method = pipelines * sum(len(report.ran) for report in plain)
    plain_cpu = pipelines * sum(report.run.cpu for report in plain)
    print(f"{team.jobs} jobs ran {team.methods_run} of {every_method} methods; the share takes {size:.0f} MB")
    print(f"they took {team.cpu:.0f} s of CPU, where plain runs without shards would take {plain_cpu:.0f} s")
    print(f"{len(team.missed)} of {team.failures} failures were missed, and {len(team.repeated)} passes repeated")
    print(f"apart from those, {team.retried} passes were repeated when failed jobs were tried again")
    if team.missed or team.repeated:
        sys.exit("\n".join(team.missed + team.repeated))


if __name__ == "__main__":
    main()
