#!/usr/bin/env python3
"""Measures `sievert mutate` on a copy of any project, beside its plain build and the rebuild engine.

Usage: mutate.py PROJECT [options] [-- flags of sievert mutate]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import harness

TECHNIQUES = [
    "build-once",
    "pruning",
    "fork-server",
    "replay",
    "infection",
    "shared-runs",
    "split-stream",
    "early-stop",
    "test-order",
    "parts",
]
TICKS = os.sysconf("SC_CLK_TCK")
PAGE = os.sysconf("SC_PAGE_SIZE")


@dataclass
class Cost:
    """Seconds, and megabytes. `run_` figures start when the first mutant runs."""

    wall: float
    cpu: float
    run_wall: float
    run_cpu: float
    memory: float
    """The peak of the first process: Sievert's own, with libclang."""
    memory_together: float
    """The most that it and its descendants, such as compilers, were seen to hold at one time."""


def family(root: int) -> dict[int, list[str]]:
    """The fields of /proc/PID/stat, from the state on, of a process and its descendants."""
    stats = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            stats[int(entry.name)] = (entry / "stat").read_text().rpartition(")")[2].split()
        except OSError:
            continue
    found = [root]
    for parent in found:
        found += [pid for pid, fields in stats.items() if int(fields[1]) == parent]
    return {pid: stats[pid] for pid in found if pid in stats}


def peak_megabytes(pid: int) -> float:
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), 0)


def megabytes_together(root: int) -> float:
    """Pages that several of them share count for each."""
    return sum(int(fields[21]) for fields in family(root).values()) * PAGE / 2**20


def measure(command: list[str], folder: Path) -> Cost:
    """CPU time counts every descendant."""
    started = time.monotonic()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    memory, together, finished = [0.0], [0.0], threading.Event()

    def watch() -> None:
        while not finished.wait(0.1):
            memory.append(peak_megabytes(process.pid))
            together.append(megabytes_together(process.pid))

    threading.Thread(target=watch, daemon=True).start()
    assert process.stderr is not None
    lines, run_start = [], None
    for line in process.stderr:
        lines.append(line)
        if run_start is None and line.startswith(("Running mutants", "Building and running")):
            ticks = sum(int(field) for fields in family(process.pid).values() for field in fields[11:15])
            run_start = (time.monotonic(), ticks / TICKS)
    finished.set()
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed:\n{''.join(lines)}")
    ended, cpu = time.monotonic(), usage.ru_utime + usage.ru_stime
    since, spent = run_start or (ended, cpu)
    return Cost(ended - started, cpu, ended - since, cpu - spent, max(memory), max(together))


def median(costs: list[Cost]) -> Cost:
    return Cost(*(statistics.median(values) for values in zip(*(vars(cost).values() for cost in costs))))


@dataclass
class Subject:
    project: Path
    scratch: Path
    sievert: str
    flags: list[str]

    def fresh(self) -> Path:
        return harness.fresh_copy(self.project, self.scratch / "project")

    def mutate(self, *more: str) -> Cost:
        return measure([self.sievert, "mutate", *self.flags, *more], self.fresh())

    def shell(self, command: str) -> Cost:
        return measure(["sh", "-c", command], self.fresh())

    def ask(self, *arguments: str) -> str:
        return subprocess.check_output([self.sievert, *arguments], cwd=self.scratch / "project", text=True)

    def mutants(self) -> dict[str, Any]:
        return {mutant["id"]: mutant for mutant in map(json.loads, self.ask("mutant", "list", "--json").splitlines())}


def compare_engines(subject: Subject, ours: dict[str, Any], default: Cost, sample: int) -> None:
    share = [] if sample >= len(ours) else ["--percent", f"{100 * sample / len(ours):.3f}"]
    cost = subject.mutate("--engine", "rebuild", *share)
    rebuilt = subject.mutants()
    whole = cost.wall + cost.run_wall * (len(ours) / len(rebuilt) - 1)
    print(f"rebuild engine    {len(rebuilt)} mutants at {1000 * cost.run_cpu / len(rebuilt):.0f} ms CPU each")
    print(f"                  all would take {whole:.1f} s wall: {whole / default.wall:.0f} times as long")
    differing = [id for id in rebuilt if rebuilt[id]["status"] != ours[id]["status"].replace("uncovered", "survived")]
    print(f"engines differ    on {len(differing)} of {len(rebuilt)}")
    for id in differing:
        change = "{file}:{line} {original!r} -> {replacement!r}: {status}".format(**ours[id])
        print(f"  {id} {change}, but {rebuilt[id]['status']} when rebuilt")


def variants(subject: Subject, options: argparse.Namespace) -> dict[str, Callable[[], Cost]]:
    """What is measured, by name. The default run comes last, so that its store is the one that is left."""
    runs: dict[str, Callable[[], Cost]] = {}
    if options.plain:
        runs["plain build"] = partial(subject.shell, options.plain)
    if options.peer:
        runs["peer"] = partial(subject.shell, options.peer)
    if options.techniques is not None:
        for name in options.techniques or TECHNIQUES:
            runs[f"no {name}"] = partial(subject.mutate, "--without", name)
    if options.cores:
        runs["one core"] = partial(subject.mutate, "-j1")
    if options.baseline:
        runs["baseline"] = replace(subject, sievert=options.baseline).mutate
    runs["default"] = subject.mutate
    return runs


def summarise(subject: Subject, costs: dict[str, Cost], peer_mutants: int | None) -> None:
    print(f"{'':18}{'wall s':>9}{'CPU s':>9}{'run wall':>10}{'run CPU':>9}")
    for name, cost in costs.items():
        print(f"{name:18}{cost.wall:9.2f}{cost.cpu:9.2f}{cost.run_wall:10.2f}{cost.run_cpu:9.2f}")
    report = json.loads(subject.ask("report", "--format", "json"))
    default = costs["default"]
    counts = ", ".join(f"{report[name]} {name}" for name in ["killed", "survived", "uncovered", "anomalous"])
    store = sum(path.stat().st_size for path in subject.scratch.glob("project/.sievert/sievert.db*")) / 2**20
    print(f"mutants           {report['mutants']}: {counts}; {report['runs']['executed']} pairs run")
    print(f"run phase         {1000 * default.run_cpu / report['mutants']:.2f} ms CPU a mutant")
    if plain := costs.get("plain build"):
        beyond = 1000 * (default.cpu - plain.cpu) / report["mutants"]
        ratio = default.cpu / plain.cpu
        print(f"whole run         {beyond:.1f} ms CPU a mutant beyond the plain build; {ratio:.1f} times its CPU")
        print(f"before the runs   {(default.cpu - default.run_cpu) / plain.cpu:.1f} times the plain build's CPU")
    if peer_mutants:
        ours = 1000 * default.cpu / report["mutants"]
        theirs = 1000 * costs["peer"].cpu / peer_mutants
        print(f"start to finish   {ours:.1f} ms CPU a mutant; the peer's is {theirs:.1f}, or {theirs / ours:.1f} times")
    memory = f"{default.memory:.0f} MB, and {default.memory_together:.0f} MB with its descendants"
    print(f"memory            {memory}; database {store:.1f} MB")


def main() -> None:
    parser = harness.timing_parser(__doc__, runs=3)
    parser.add_argument("project", type=Path)
    parser.add_argument("--plain", metavar="CMD", help="the project's own configure and build, to measure beside")
    parser.add_argument("--peer", metavar="CMD", help="another tool's command, to measure beside")
    parser.add_argument("--peer-mutants", type=int, metavar="N", help="how many mutants the peer's command runs")
    parser.add_argument("--sample", type=int, default=20, help="about how many mutants the rebuild engine gets")
    parser.add_argument("--techniques", nargs="*", choices=TECHNIQUES, help="also run without each, or these")
    parser.add_argument("--cores", action="store_true", help="also run on one core")
    options, flags = harness.parse_with_flags(parser)
    if options.peer_mutants and not options.peer:
        parser.error("--peer-mutants needs --peer")

    with harness.scratch_folder() as scratch:
        subject = Subject(options.project, scratch, options.sievert, flags)
        runs = harness.take_turns(variants(subject, options), options.runs)
        costs = {name: median(runs[name]) for name in runs}
        summarise(subject, costs, options.peer_mutants)
        by_build = {build: costs["baseline" if build.is_baseline else "default"] for build in harness.builds(options)}
        harness.print_against_baseline("CPU", {build: cost.cpu for build, cost in by_build.items()})
        harness.print_against_baseline("wall", {build: cost.wall for build, cost in by_build.items()})
        if options.sample:
            compare_engines(subject, subject.mutants(), costs["default"], options.sample)


if __name__ == "__main__":
    main()
