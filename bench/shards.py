#!/usr/bin/env python3
"""Runs a project's mutants whole and in shards, each shard in a fresh store, and compares the verdicts and the costs.

Usage: shards.py PROJECT [--count N] [-- flags of sievert mutate]
"""

import statistics
import subprocess
from pathlib import Path
from typing import Any

import harness
from mutate import Cost, Subject


class ShardedRun:
    """One build's run of all the mutants, and its runs of the shards."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.single = subject.mutate()
        self.whole = subject.mutants()
        self.parts: list[str] = []
        self.costs: list[Cost] = []

    def run_shard(self, number: int, count: int) -> None:
        part = f"{self.subject.scratch}/{number}.part"
        self.costs.append(self.subject.mutate("--shard", f"{number}/{count}", "--export", part))
        self.parts.append(part)

    def merged(self) -> dict[str, Any]:
        command = [self.subject.sievert, "merge", *self.parts]
        subprocess.run(command, cwd=self.subject.fresh(), stdout=subprocess.DEVNULL, check=True)
        return self.subject.mutants()

    def summary(self) -> list[str]:
        merged = self.merged()
        differing = [id for id in self.whole if self.whole[id]["status"] != merged[id]["status"]]
        return [
            f"single run        {self.single.cpu:.1f} s CPU, of which {self.single.run_cpu:.1f} s run mutants",
            f"verdicts differ   on {len(differing)} of {len(self.whole)}: {differing}",
            balance("whole", [cost.cpu for cost in self.costs]),
            balance("run phase", [cost.run_cpu for cost in self.costs]),
        ]


def balance(name: str, seconds: list[float]) -> str:
    mean = statistics.mean(seconds)
    return f"shards, {name:10}{mean:.1f} s CPU on average; the slowest {max(seconds) / mean:.2f} times that"


def main() -> None:
    parser = harness.timing_parser(__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--count", type=int, default=8)
    options, flags = harness.parse_with_flags(parser)

    with harness.scratch_folder() as scratch:
        runs = {
            build: ShardedRun(Subject(options.project, build.folder(scratch), build.binary, flags))
            for build in harness.builds(options)
        }
        for number in range(1, options.count + 1):
            for run in runs.values():
                run.run_shard(number, options.count)
        for build, run in runs.items():
            for line in run.summary():
                print(build.label(line))
    totals = {build: sum(cost.cpu for cost in run.costs) for build, run in runs.items()}
    harness.print_against_baseline("CPU of all shards", totals)


if __name__ == "__main__":
    main()
