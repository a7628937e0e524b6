#!/usr/bin/env python3
"""Measures what tracing adds to a suite that is run file by file, one file at a time.

A plain loop and `sievert test --all --each` take turns in a copy of the project, after one round that warms the caches.
Sievert's time is that of the whole command: analysis, tracing, checksums and saving. Each figure is a median.
"""

import statistics
from pathlib import Path

import harness
from timing import Timed, checked


def overhead(unit: str, traced: float, plain: float) -> str:
    return f"{unit:5}{traced:.2f} s against {plain:.2f} s: {traced / plain - 1:+.1%}"


def main() -> None:
    parser = harness.timing_parser(__doc__, runs=5)
    parser.add_argument("project", type=Path)
    parser.add_argument("glob", help="the test files, as in 'tests/test_*.py'")
    parser.add_argument("command", nargs="+", help="after `--`; each file is added as its last argument")
    options = parser.parse_args()
    builds = harness.builds(options)
    each = ["--each", options.glob, "--", *options.command]

    plain_cpu: list[float] = []
    plain_wall: list[float] = []
    traced: dict[harness.Build, list[Timed]] = {build: [] for build in builds}
    with harness.scratch_folder() as scratch:
        trees = {build: harness.fresh_copy(options.project, build.folder(scratch) / "project") for build in builds}
        tree = trees[builds[-1]]
        files = sorted(path.relative_to(tree) for path in tree.glob(options.glob))
        columns = ["baseline" if build.is_baseline else "traced" for build in builds]
        print("CPU s", *columns, "wall s", *columns, sep="\t")
        for _ in range(options.runs + 1):
            plain = [checked([*options.command, file], tree) for file in files]
            plain_cpu.append(sum(run.cpu for run in plain))
            plain_wall.append(sum(run.wall for run in plain))
            for build in builds:
                traced[build].append(checked([build.binary, "-j1", "test", "--all", *each], trees[build]))
            latest = [traced[build][-1] for build in builds]
            row = [plain_cpu[-1], *(run.cpu for run in latest), plain_wall[-1], *(run.wall for run in latest)]
            print(*(f"{seconds:.2f}" for seconds in row), sep="\t", flush=True)
        print("with nothing changed:", checked([options.sievert, "affected", *each], tree).output, sep="\n", end="")

    # The first round only warms the caches.
    cpu = {build: statistics.median(run.cpu for run in traced[build][1:]) for build in builds}
    wall = {build: statistics.median(run.wall for run in traced[build][1:]) for build in builds}
    print(f"{len(files)} files, medians of {options.runs}")
    for build in builds:
        print(build.label(overhead("CPU", cpu[build], statistics.median(plain_cpu[1:]))))
        print(build.label(overhead("wall", wall[build], statistics.median(plain_wall[1:]))))
    harness.print_against_baseline("CPU", cpu)
    harness.print_against_baseline("wall", wall)


if __name__ == "__main__":
    main()
