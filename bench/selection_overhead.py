#!/usr/bin/env python3
"""Measures what collecting and analysing cost, beside a plain run and Ekstazi, on a compiled JUnit 4 Maven project.

The variants take turns, in a copy of the project, and each figure is a median. CPU time is that of the whole
process tree. The rounds of collection are kept in the work folder, so a second call measures only the analysis.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float


def measure(command: list[str], tree: Path, *deleted_first: str | Path) -> Cost:
    for folder in deleted_first:
        shutil.rmtree(tree / folder, ignore_errors=True)
    start = time.monotonic()
    process = subprocess.Popen(command, cwd=tree, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"failed in {tree}: {shlex.join(command)}")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss / 1024)


def report(rounds: list[dict[str, Cost]]) -> None:
    """The first variant is the baseline."""
    medians = {name: statistics.median(costs[name].cpu for costs in rounds) for name in rounds[0]}
    for name, cpu in medians.items():
        runs = [costs[name] for costs in rounds]
        print(
            f"{name:32}{cpu:8.3f} s CPU ({min(run.cpu for run in runs):.3f} to {max(run.cpu for run in runs):.3f})"
            f"{cpu / next(iter(medians.values())):8.1%}{statistics.median(run.wall for run in runs):8.3f} s wall"
            f"{statistics.median(run.megabytes for run in runs):6.0f} MB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--tests", type=Path, required=True, help="a file with the names of the test classes")
    parser.add_argument("--libraries", required=True, help="the rest of the tests' class path")
    parser.add_argument("--ekstazi", type=Path, required=True, help="its agent jar")
    parser.add_argument("--work", type=Path, required=True, help="not under /tmp, where Ekstazi records nothing")
    parser.add_argument("--sievert", type=Path, default=Path("target/release/sievert"))
    parser.add_argument("--java", default="java", metavar="COMMAND", help="as in --java='java -Xmx512m'")
    parser.add_argument("--runs", type=int, default=10)
    options = parser.parse_args()
    sievert, ekstazi = str(options.sievert.resolve()), str(options.ekstazi.resolve())
    java, tests = shlex.split(options.java), options.tests.read_text().split()
    junit = ["-cp", f"target/test-classes:target/classes:{options.libraries}", "org.junit.runner.JUnitCore", *tests]
    tree, log = options.work / "tree", options.work / "rounds.jsonl"
    if not tree.exists():
        shutil.copytree(options.project, tree, ignore=shutil.ignore_patterns(".git"))
    log.touch()
    cache = options.work.resolve() / "cache"
    os.environ["XDG_CACHE_HOME"] = str(cache)
    probes = cache / "sievert/probes"

    # The first use of a binary builds its agent, which is no cost of collecting.
    measure([sievert, "test", "--", *java, *junit], tree)
    ekstazi_agent = f"-javaagent:{ekstazi}=mode=JUNIT,dependencies.nio=true"
    for _ in range(len(log.read_text().splitlines()), options.runs):
        costs = {
            "plain run": measure([*java, *junit], tree),
            "Sievert, first collection": measure([sievert, "test", "--", *java, *junit], tree, ".sievert", probes),
            "Sievert, later collection": measure([sievert, "test", "--all", "--", *java, *junit], tree),
            "Ekstazi, collection with files": measure([*java, ekstazi_agent, *junit], tree, ".ekstazi"),
        }
        with log.open("a") as file:
            print(json.dumps({name: asdict(cost) for name, cost in costs.items()}), file=file)
    lines = log.read_text().splitlines()
    print(f"{len(tests)} test classes, medians of {len(lines)}")
    report([{name: Cost(**cost) for name, cost in json.loads(line).items()} for line in lines])

    checker = ["java", "-cp", ekstazi, "org.ekstazi.check.AffectedChecker", ".ekstazi"]
    affected = [sievert, "affected", "--", *java, *junit]
    # The records must be those of this environment and this binary.
    measure([sievert, "test", "--", *java, *junit], tree)
    report(
        [
            {"Ekstazi, analysis": measure(checker, tree), "Sievert, analysis": measure(affected, tree)}
            for _ in range(options.runs)
        ]
    )
    unaffected, selected = (subprocess.check_output(command, cwd=tree).splitlines() for command in (checker, affected))
    print(f"with nothing changed, Ekstazi skips {len(unaffected)} and Sievert {len(tests) - len(selected)}")


if __name__ == "__main__":
    main()
