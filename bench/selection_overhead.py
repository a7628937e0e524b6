#!/usr/bin/env python3
"""Measures what collecting and analysing cost, beside a plain run and Ekstazi, on a built JUnit 4 Maven project.

The variants take turns, in a copy of the project, and each figure is a median. CPU time is that of the whole
process tree.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float


def measure(command: list[str], tree: Path) -> Cost:
    start = time.monotonic()
    process = subprocess.Popen(command, cwd=tree, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="after `mvn test`, whose reports name the test classes")
    parser.add_argument("--libraries", required=True, help="the tests' class path, as dependency:build-classpath gives it")
    parser.add_argument("--ekstazi", type=Path, required=True, help="its agent jar")
    parser.add_argument("--sievert", type=Path, default=Path("target/release/sievert"))
    parser.add_argument("--runs", type=int, default=10)
    options = parser.parse_args()
    sievert, ekstazi = str(options.sievert.resolve()), str(options.ekstazi.resolve())
    reports = options.project.glob("target/surefire-reports/TEST-*.xml")
    tests = sorted(report.stem.removeprefix("TEST-") for report in reports)
    junit = ["-cp", f"target/test-classes:target/classes:{options.libraries}", "org.junit.runner.JUnitCore", *tests]

    # For each variant: the store to delete first, and the command.
    variants: dict[str, tuple[str | None, list[str]]] = {
        "plain run": (None, ["java", *junit]),
        "Sievert, first collection": (".sievert", [sievert, "test", "--", "java", *junit]),
        "Sievert, later collection": (None, [sievert, "test", "--all", "--", "java", *junit]),
        "Ekstazi, collection with files": (
            ".ekstazi", ["java", f"-javaagent:{ekstazi}=mode=JUNIT,dependencies.nio=true", *junit]),
        "Sievert, analysis": (None, [sievert, "affected", "--", "java", *junit]),
        "Ekstazi, analysis": (None, ["java", "-cp", ekstazi, "org.ekstazi.check.AffectedChecker", ".ekstazi"]),
    }
    costs: dict[str, list[Cost]] = {name: [] for name in variants}
    # Not under the system's temporary folder, where Ekstazi records nothing.
    with tempfile.TemporaryDirectory(dir=options.project.resolve().parent) as scratch:
        tree = Path(shutil.copytree(options.project, Path(scratch, "project"), ignore=shutil.ignore_patterns(".git")))
        for _ in range(options.runs):
            for name, (store, command) in variants.items():
                if store:
                    shutil.rmtree(tree / store, ignore_errors=True)
                costs[name].append(measure(command, tree))
            print(*(f"{runs[-1].cpu:.3f}" for runs in costs.values()), file=sys.stderr, flush=True)
        if len(list(tree.glob(".ekstazi/*.clz"))) < len(tests):
            sys.exit("Ekstazi did not record every test")

    plain = statistics.median(cost.cpu for cost in costs["plain run"])
    print(f"{len(tests)} test classes, medians of {options.runs}")
    for name, runs in costs.items():
        cpu = statistics.median(cost.cpu for cost in runs)
        extra = f"{cpu / plain - 1:+.1%}" if "collection" in name else ""
        print(f"{name:32}{cpu:8.3f} s CPU{extra:>8}{statistics.median(cost.wall for cost in runs):8.3f} s wall"
              f"{statistics.median(cost.megabytes for cost in runs):6.0f} MB")


if __name__ == "__main__":
    main()
