#!/usr/bin/env python3
"""Plants faults in a JVM project one by one, and holds each selected run against a plain one.

Every fault starts from the records of the faultless project. A fault that fails no test is passed over. The script
fails if a selected run lacks a failure that the plain run has.
"""

import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

import harness
import jvm_faults
from harness import Build
from jvm_faults import Report

# A run with a fault is ended once it has taken this many times as long as without.
PATIENCE = 4
TIMED_OUT = 124


@dataclass
class Subject:
    """One build, with what it has done so far."""

    build: Build
    folder: Path
    methods_run: int = 0
    cpu: float = 0
    missed: list[str] = field(default_factory=list)

    def run(self, command: list[str], tree: Path, reports: Path) -> Report:
        # Each build has a cache of its own, since they evict each other's entries.
        wrapper = ["env", f"XDG_CACHE_HOME={self.folder}/cache", self.build.binary, "--store", f"{self.folder}/store"]
        return jvm_faults.run_tests([*wrapper, "test", "--", *command], tree, reports)

    def record(self, command: list[str], tree: Path, reports: Path) -> None:
        self.run(command, tree, reports)
        shutil.copytree(self.folder / "store", self.folder / "faultless")

    def try_fault(self, command: list[str], tree: Path, reports: Path, full: Report) -> str:
        shutil.rmtree(self.folder / "store")
        shutil.copytree(self.folder / "faultless", self.folder / "store")
        selected = self.run(command, tree, reports)
        missed = sorted(full.failed - selected.failed)
        self.methods_run += len(selected.ran)
        self.cpu += selected.run.cpu
        self.missed += missed
        further_launches = selected.run.output.count(" together, since ")
        text = f"ran {len(selected.ran)}" + (f" in {1 + further_launches} launches" if further_launches else "")
        return self.build.label(text + (f" and MISSED {missed}" if missed else ""))


def main() -> None:
    parser = harness.timing_parser(__doc__)
    jvm_faults.add_options(parser)
    parser.add_argument("--faults", type=int, default=20)
    options, command = harness.parse_with_flags(parser)

    with harness.scratch_folder() as scratch:
        tree = harness.fresh_copy(options.project, scratch / "tree")
        faultless = jvm_faults.run_tests(command, tree, options.reports)
        if not faultless.ran:
            sys.exit(f"no test ran:\n{faultless.run.output[-2000:]}")
        print(f"{len(faultless.ran)} test methods, of which {len(faultless.failed)} fail without a fault", flush=True)
        subjects = [Subject(build, build.folder(scratch)) for build in harness.builds(options)]
        for subject in subjects:
            subject.record(command, tree, options.reports)

        limited = ["timeout", "--kill-after=5", str(round(PATIENCE * faultless.run.wall)), *command]
        fulls: list[Report] = []
        for fault in jvm_faults.shuffled_faults(tree, options.seed):
            with jvm_faults.planted(fault, options.build, tree) as builds:
                if not builds:
                    continue
                full = jvm_faults.run_tests(limited, tree, options.reports)
                full.failed -= faultless.failed
                if not full.failed or full.run.status == TIMED_OUT:
                    continue
                outcomes = [subject.try_fault(command, tree, options.reports, full) for subject in subjects]
            print(f"{fault} fails {len(full.failed)}; {'; '.join(outcomes)}", flush=True)
            fulls.append(full)
            if len(fulls) == options.faults:
                break

    every_method = sum(len(full.ran) for full in fulls)
    print(f"{len(fulls)} faults fail {sum(len(full.failed) for full in fulls)} methods")
    print(f"plain runs: {every_method} methods, {sum(full.run.cpu for full in fulls):.0f} s CPU")
    for subject in subjects:
        figures = f"{subject.methods_run} methods ({subject.methods_run / every_method:.1%}), {subject.cpu:.0f} s CPU"
        print(subject.build.label(f"selected runs: {figures}, {len(subject.missed)} missed"))
    if subjects[-1].missed:
        sys.exit("a failure was missed")


if __name__ == "__main__":
    main()
