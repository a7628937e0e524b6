#!/usr/bin/env python3
"""Runs a project's mutants whole and in shards, each shard in a fresh store, and compares the verdicts and the costs.

Usage: shards.py PROJECT [--count N] [-- flags of sievert mutate]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from mutate import Subject


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--sievert", default=str(Path(__file__).parent / "../target/release/sievert"))
    parser.add_argument("--count", type=int, default=8)
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options = parser.parse_args(sys.argv[1:split])

    with tempfile.TemporaryDirectory() as scratch:
        subject = Subject(options.project, Path(scratch), os.path.abspath(options.sievert), sys.argv[split + 1 :])
        single = subject.mutate()
        whole = subject.mutants()
        parts = [f"{scratch}/{number}.part" for number in range(1, options.count + 1)]
        costs = [
            subject.mutate("--shard", f"{index + 1}/{len(parts)}", "--export", part) for index, part in enumerate(parts)
        ]
        subprocess.run([subject.sievert, "merge", *parts], cwd=subject.fresh(), stdout=subprocess.DEVNULL, check=True)
        merged = subject.mutants()
        differing = [id for id in whole if whole[id]["status"] != merged[id]["status"]]
        print(f"single run        {single.cpu:.1f} s CPU, of which {single.run_cpu:.1f} s run mutants")
        print(f"verdicts differ   on {len(differing)} of {len(whole)}: {differing}")
        for name, seconds in [("whole", [cost.cpu for cost in costs]), ("run phase", [cost.run_cpu for cost in costs])]:
            mean = statistics.mean(seconds)
            print(f"shards, {name:10}{mean:.1f} s CPU on average; the slowest {max(seconds) / mean:.2f} times that")


if __name__ == "__main__":
    main()
