#!/usr/bin/env python3
"""Measures `sievert test` on a large suite in which nothing has changed.

It generates shell scripts that each open some of a pool of data files, and has Sievert run and record them. At the end
it edits one data file, and checks that exactly the scripts which open it are selected.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
from pathlib import Path

from timing import checked

EACH = ["--each", "tests/*.sh", "--", "sh"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=10_000)
    parser.add_argument("--reads", type=int, default=100, help="how many data files each test opens")
    parser.add_argument("--files", type=int, default=10_000, help="how many data files there are, of 4 KiB each")
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--sievert", type=Path, default=Path("target/release/sievert"))
    options = parser.parse_args()
    sievert, draw = options.sievert.resolve(), random.Random(1)
    reads = {f"tests/{test}.sh": draw.sample(range(options.files), options.reads) for test in range(options.tests)}

    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        for folder in "data", "tests":
            (tree / folder).mkdir()
        for number in range(options.files):
            (tree / f"data/{number}").write_bytes(draw.randbytes(4096))
        for test, numbers in reads.items():
            (tree / test).write_text("".join(f": < data/{number}\n" for number in numbers))

        first = checked([sievert, "test", *EACH], tree)
        entries = len(checked([sievert, "deps", "--json", "tests/0.sh"], tree).output.splitlines())
        print(f"{options.tests} tests with {entries} entries each")
        print(f"first run {first.cpu:7.3f} s CPU {first.wall:7.3f} s wall {first.megabytes:4.0f} MB", flush=True)
        runs = [checked([sievert, "test", *EACH], tree) for _ in range(options.runs)]
        if not all(f"ran 0 tests, skipped {options.tests}," in run.output for run in runs):
            sys.exit(f"a test ran again:\n{runs[0].output[-2000:]}")
        cpu, wall = statistics.median(run.cpu for run in runs), statistics.median(run.wall for run in runs)
        peak = max(run.megabytes for run in runs)
        print(f"no change {cpu:7.3f} s CPU {wall:7.3f} s wall {peak:4.0f} MB (medians of {options.runs}, and the peak)")

        (tree / "data/0").write_text("edited")
        lines = checked([sievert, "affected", "--json", *EACH], tree).output.splitlines()
        decisions = [json.loads(line) for line in lines if line.startswith("{")]
        if {it["test"] for it in decisions if it["selected"]} != {test for test in reads if 0 in reads[test]}:
            sys.exit("an edit selects other tests than those which open the file")


if __name__ == "__main__":
    main()
