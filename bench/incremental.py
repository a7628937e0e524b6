#!/usr/bin/env python3
"""Replays a project's commits under `sievert mutate`, and compares the verdicts that are kept with fresh ones.

Usage: incremental.py REPOSITORY COMMIT... [--edit FILE OLD NEW] [-- flags of sievert mutate]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mutate import Cost, measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("commits", nargs="+", help="the first is the starting point")
    parser.add_argument("--sievert", default=str(Path(__file__).parent / "../target/release/sievert"))
    parser.add_argument(
        "--edit", nargs=3, metavar=("FILE", "OLD", "NEW"), help="one more change, after the last commit"
    )
    parser.add_argument(
        "--plain", nargs=2, metavar=("SETUP", "CMD"), help="with --edit: a build and test run to subtract"
    )
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options, flags = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    sievert = os.path.abspath(options.sievert)

    with tempfile.TemporaryDirectory() as scratch:
        project, plain = Path(scratch, "project"), Path(scratch, "plain")
        subprocess.run(["git", "clone", "-q", "--no-checkout", options.repository, project], check=True)

        def run(store: str) -> tuple[Cost, dict[str, str], int]:
            command = [sievert, "--store", f"../{store}"]
            cost = measure([*command, "mutate", *flags], project)
            listed = subprocess.check_output([*command, "mutant", "list", "--json"], cwd=project)
            report = json.loads(subprocess.check_output([*command, "report", "--format", "json"], cwd=project))
            verdicts = {mutant["id"]: mutant["status"] for mutant in map(json.loads, listed.splitlines())}
            return cost, verdicts, report["runs"]["executed"]

        def compare(name: str) -> tuple[Cost, Cost]:
            # The names are equally long, so that no path's length changes what a mutant's undefined behaviour meets.
            shutil.rmtree(Path(scratch, "anew"), ignore_errors=True)
            (cost, kept, pairs), (whole, fresh, all_pairs) = run("kept"), run("anew")
            differing = sorted(id for id in kept.keys() | fresh.keys() if kept.get(id) != fresh.get(id))
            print(
                f"{name:12}{len(fresh):8}{pairs:8}{all_pairs:8}{cost.cpu:9.1f}{whole.cpu:9.1f}  {differing}", flush=True
            )
            return cost, whole

        print(f"{'':12}{'mutants':>8}{'pairs':>8}{'fresh':>8}{'CPU s':>9}{'fresh':>9}  differing verdicts")
        for index, commit in enumerate(options.commits):
            subprocess.run(["git", "checkout", "-q", commit], cwd=project, check=True)
            if index == 0:
                run("kept")
            else:
                compare(commit[:10])
        print(f"no edit: {run('kept')[0].wall:.2f} s wall")

        if options.edit:
            path, old, new = options.edit
            text = (project / path).read_text()
            if text.count(old) != 1:
                sys.exit(f"{path} must hold {old!r} once")
            needed = Cost(0, 0, 0, 0, 0)
            if options.plain:
                shutil.copytree(project, plain)
                measure(["sh", "-c", options.plain[0]], plain)
                (plain / path).write_text(text.replace(old, new))
                needed = measure(["sh", "-c", options.plain[1]], plain)
            (project / path).write_text(text.replace(old, new))
            cost, whole = compare("edit")
            for unit, (ours, floor, fresh) in {
                "CPU": (cost.cpu, needed.cpu, whole.cpu),
                "wall": (cost.wall, needed.wall, whole.wall),
            }.items():
                print(f"edit, {unit}: ({ours:.1f} s - {floor:.1f} s) / {fresh:.1f} s = {(ours - floor) / fresh:.1%}")


if __name__ == "__main__":
    main()
