#!/usr/bin/env python3
"""Replays a project's commits under `sievert mutate`, and compares the verdicts that are kept with fresh ones.

Usage: incremental.py REPOSITORY COMMIT... [--edit FILE OLD NEW] [-- flags of sievert mutate]
"""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import harness
from harness import Build
from mutate import Cost, measure

LABEL_WIDTH = 22


@dataclass
class Run:
    cost: Cost
    verdicts: dict[str, str]
    pairs: int
    """How many pairs of a mutant and a test were run."""


class Replay:
    """One build's clone of the repository, with a store that is kept from commit to commit."""

    def __init__(self, build: Build, repository: Path, scratch: Path, flags: list[str]) -> None:
        self.build = build
        self.flags = flags
        self.folder = build.folder(scratch)
        self.project = self.folder / "project"
        subprocess.run(["git", "clone", "-q", "--no-checkout", repository, self.project], check=True)

    def check_out(self, commit: str) -> None:
        subprocess.run(["git", "checkout", "-q", commit], cwd=self.project, check=True)

    def run(self, store: str) -> Run:
        command = [self.build.binary, "--store", f"../{store}"]
        cost = measure([*command, "mutate", *self.flags], self.project)
        listed = subprocess.check_output([*command, "mutant", "list", "--json"], cwd=self.project)
        report = json.loads(subprocess.check_output([*command, "report", "--format", "json"], cwd=self.project))
        verdicts = {mutant["id"]: mutant["status"] for mutant in map(json.loads, listed.splitlines())}
        return Run(cost, verdicts, report["runs"]["executed"])

    def compare(self, name: str) -> tuple[Cost, Cost]:
        """Prints a row, and returns the costs with the kept store and with a fresh one."""
        # The names are equally long, so that no path's length changes what a mutant's undefined behaviour meets.
        shutil.rmtree(self.folder / "anew", ignore_errors=True)
        kept = self.run("kept")
        fresh = self.run("anew")
        ids = kept.verdicts.keys() | fresh.verdicts.keys()
        differing = sorted(id for id in ids if kept.verdicts.get(id) != fresh.verdicts.get(id))
        counts = f"{len(fresh.verdicts):8}{kept.pairs:8}{fresh.pairs:8}"
        times = f"{kept.cost.cpu:9.1f}{fresh.cost.cpu:9.1f}"
        print(f"{self.build.label(name):{LABEL_WIDTH}}{counts}{times}  {differing}", flush=True)
        return kept.cost, fresh.cost

    def measure_edit(self, edit: list[str], plain: list[str] | None) -> Cost:
        """`plain` is a set-up, and a build and test run whose cost any tool would have after the edit."""
        path, old, new = edit
        text = (self.project / path).read_text()
        if text.count(old) != 1:
            sys.exit(f"{path} must hold {old!r} once")
        edited = text.replace(old, new)
        needed = Cost(0, 0, 0, 0, 0, 0)
        if plain:
            setup, command = plain
            copy = self.folder / "plain"
            shutil.copytree(self.project, copy)
            measure(["sh", "-c", setup], copy)
            (copy / path).write_text(edited)
            needed = measure(["sh", "-c", command], copy)
        (self.project / path).write_text(edited)
        kept, fresh = self.compare("edit")
        print(self.build.label(f"edit, CPU: {share(kept.cpu, needed.cpu, fresh.cpu)}"))
        print(self.build.label(f"edit, wall: {share(kept.wall, needed.wall, fresh.wall)}"))
        return kept


def share(kept: float, needed: float, fresh: float) -> str:
    return f"({kept:.1f} s - {needed:.1f} s) / {fresh:.1f} s = {(kept - needed) / fresh:.1%}"


def main() -> None:
    parser = harness.timing_parser(__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("commits", nargs="+", help="the first is the starting point")
    parser.add_argument(
        "--edit", nargs=3, metavar=("FILE", "OLD", "NEW"), help="one more change, after the last commit"
    )
    parser.add_argument(
        "--plain", nargs=2, metavar=("SETUP", "CMD"), help="with --edit: a build and test run to subtract"
    )
    options, flags = harness.parse_with_flags(parser)
    first, *later = options.commits

    with harness.scratch_folder() as scratch:
        replays = [Replay(build, options.repository, scratch, flags) for build in harness.builds(options)]
        print(f"{'':{LABEL_WIDTH}}{'mutants':>8}{'pairs':>8}{'fresh':>8}{'CPU s':>9}{'fresh':>9}  differing verdicts")
        for replay in replays:
            replay.check_out(first)
            replay.run("kept")
        cpu = {replay.build: 0.0 for replay in replays}
        for commit in later:
            for replay in replays:
                replay.check_out(commit)
                kept, _ = replay.compare(commit[:10])
                cpu[replay.build] += kept.cpu
        if later:
            harness.print_against_baseline("commits, CPU", cpu)
        for replay in replays:
            print(replay.build.label(f"no edit: {replay.run('kept').cost.wall:.2f} s wall"))
        if options.edit:
            cpu = {replay.build: replay.measure_edit(options.edit, options.plain).cpu for replay in replays}
            harness.print_against_baseline("edit, CPU", cpu)


if __name__ == "__main__":
    main()
