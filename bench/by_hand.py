#!/usr/bin/env python3
"""Checks a sample of verdicts against the definition: the patch applied by hand, and the project's own commands.

The mutants run on a copy but in no sandbox, so use a machine that you can spare.

Usage: by_hand.py PROJECT --build CMD --test CMD [options] [-- flags of sievert mutate]
"""

import argparse
import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

import harness
from timing import checked

TIMEOUT_FACTOR = 10
SPARE_SECONDS = 5


def succeeds(command: str, folder: Path, seconds: float | None = None) -> bool:
    """A command that takes too long has failed. All that it has started is ended."""
    # Without a limit, a mutant that writes for ever would fill the disk.
    limited = f"ulimit -f {4 << 20}; {command}"
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        ["sh", "-c", limited], cwd=folder, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )
    try:
        return process.wait(seconds) == 0
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return False


class Hand:
    """A built copy of the project, which is put back after each mutant."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.folder = harness.fresh_copy(options.project, scratch / "by-hand")
        checked(["sh", "-c", f"{options.setup} && {options.build}"], self.folder)
        checked(["sh", "-c", options.test], self.folder)
        self.seconds = SPARE_SECONDS + TIMEOUT_FACTOR * checked(["sh", "-c", options.test], self.folder).wall
        self.built = shutil.copytree(self.folder, scratch / "built", symlinks=True)

    def verdict(self, patch: bytes) -> str:
        subprocess.run(["patch", "--silent", "--binary", "-p1"], cwd=self.folder, input=patch, check=True)
        if not succeeds(self.options.build, self.folder):
            status = "anomalous"
        else:
            status = "survived" if succeeds(self.options.test, self.folder, self.seconds) else "killed"
        shutil.rmtree(self.folder)
        shutil.copytree(self.built, self.folder, symlinks=True)
        return status


def run_sievert(options: argparse.Namespace, flags: list[str], project: Path) -> list[dict[str, Any]]:
    if options.beside:
        checked(["sh", "-c", options.setup], project)
    run = checked([options.sievert, "mutate", *flags], project)
    listed = subprocess.check_output([options.sievert, "mutant", "list", "--json"], cwd=project)
    mutants = [json.loads(line) for line in listed.splitlines()]
    report = json.loads(subprocess.check_output([options.sievert, "report", "--format", "json"], cwd=project))
    alone = sum(map(int, re.findall(r"running (\d+) mutants? one by one", run.output)))
    print(f"sievert: {len(mutants)} mutants, score {report['score']:.1%}, {run.cpu:.0f} s CPU, {run.wall:.0f} s wall")
    print(f"built alone: {alone}; pending: {report['pending']}; anomalous: {report['anomalous']}")
    print(f"files: {' '.join(sorted({mutant['file'] for mutant in mutants}))}")
    print(*(line for line in run.output.splitlines() if " is split into " in line), sep="\n", flush=True)
    return mutants


def main() -> None:
    parser = harness.option_parser(__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--setup", default="true", metavar="CMD", help="configures it, with warnings not fatal")
    parser.add_argument("--beside", action="store_true", help="Sievert too runs beside what --setup makes")
    parser.add_argument("--build", required=True, metavar="CMD")
    parser.add_argument("--test", required=True, metavar="CMD")
    parser.add_argument("--sample", type=int, default=60, help="how many mutants to try")
    parser.add_argument("--minutes", type=float, default=15, help="start no mutant after this long")
    options, flags = harness.parse_with_flags(parser)

    with harness.scratch_folder() as scratch:
        project = harness.fresh_copy(options.project, scratch / "project")
        mutants = run_sievert(options, flags, project)
        random.Random(0).shuffle(mutants)
        hand = Hand(options, scratch)
        deadline = time.monotonic() + 60 * options.minutes
        agreeing = []
        for mutant in mutants[: options.sample]:
            if time.monotonic() > deadline:
                break
            patch = subprocess.check_output([options.sievert, "mutant", "show", "--patch", mutant["id"]], cwd=project)
            verdict = hand.verdict(patch)
            agreeing.append(verdict == mutant["status"].replace("uncovered", "survived"))
            if not agreeing[-1]:
                change = "{id} {file}:{line} {original!r} -> {replacement!r}: {status} ({cause})".format(**mutant)
                print(f"  {change}, but {verdict} by hand", flush=True)
        print(f"by hand: {sum(agreeing)} of {len(agreeing)} verdicts agree")


if __name__ == "__main__":
    main()
