#!/usr/bin/env python3
"""Measures what tracing adds to a suite that is run file by file, one file at a time.

A plain loop and `sievert test --all --each` take turns in a copy of the project, after one round that warms the caches.
Sievert's time is that of the whole command: analysis, tracing, checksums and saving. Each figure is a median.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from timing import checked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("glob", help="the test files, as in 'tests/test_*.py'")
    parser.add_argument("command", nargs="+", help="after `--`; each file is added as its last argument")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--sievert", type=Path, default=Path("target/release/sievert"))
    options = parser.parse_args()
    sievert = options.sievert.resolve()
    each = ["--each", options.glob, "--", *options.command]

    rounds: list[tuple[float, float, float, float]] = []
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "project")
        shutil.copytree(options.project, tree, symlinks=True, ignore=shutil.ignore_patterns(".git", ".sievert"))
        files = sorted(path.relative_to(tree) for path in tree.glob(options.glob))
        print("CPU s\ttraced\twall s\ttraced")
        for _ in range(options.runs + 1):
            plain = [checked([*options.command, file], tree) for file in files]
            traced = checked([sievert, "-j1", "test", "--all", *each], tree)
            rounds.append((sum(run.cpu for run in plain), traced.cpu, sum(run.wall for run in plain), traced.wall))
            print(*(f"{seconds:.2f}" for seconds in rounds[-1]), sep="\t", flush=True)
        print("with nothing changed:", checked([sievert, "affected", *each], tree).output, sep="\n", end="")

    cpu, traced_cpu, wall, traced_wall = map(statistics.median, zip(*rounds[1:], strict=True))
    print(f"{len(files)} files, medians of {options.runs}")
    print(f"CPU  {traced_cpu:.2f} s against {cpu:.2f} s: {traced_cpu / cpu - 1:+.1%}")
    print(f"wall {traced_wall:.2f} s against {wall:.2f} s: {traced_wall / wall - 1:+.1%}")


if __name__ == "__main__":
    main()
