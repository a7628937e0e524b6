#!/usr/bin/env python3
"""Measures what a killed mutant and a survivor each cost, once the project is built and its tests are calibrated.

Usage: verdict_cost.py PROJECT [options] [-- flags of sievert mutate]
"""

import json
import random
import subprocess
from pathlib import Path

import harness
from harness import Build
from mutate import measure
from timing import checked


def statuses(build: Build, project: Path) -> dict[str, str]:
    listed = subprocess.check_output([build.binary, "mutant", "list", "--json"], cwd=project)
    return {mutant["id"]: mutant["status"] for mutant in map(json.loads, listed.splitlines())}


def main() -> None:
    parser = harness.timing_parser(__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--setup", default="true", metavar="CMD", help="makes a build folder to run beside")
    parser.add_argument("--most", type=int, metavar="N", help="the baseline runs only so many of each kind")
    options, flags = harness.parse_with_flags(parser)

    with harness.scratch_folder() as scratch:
        ids: dict[str, list[str]] = {}
        seconds: dict[str, dict[Build, float]] = {"killed": {}, "survived": {}}
        for build in reversed(harness.builds(options)):
            project = harness.fresh_copy(options.project, build.folder(scratch) / "project")
            checked(["sh", "-c", options.setup], project)
            if not ids:
                checked([build.binary, "--session", "all", "mutate", *flags], project)
                checked([build.binary, "session", "use", "all"], project)
                found = statuses(build, project)
                ids = {kind: [id for id in found if found[id] == kind] for kind in seconds}
            for kind, by_build in seconds.items():
                chosen = ids[kind]
                if build.is_baseline and options.most:
                    chosen = random.Random(0).sample(chosen, min(options.most, len(chosen)))
                checked([build.binary, "session", "new", kind, *flags], project)
                checked([build.binary, "mutant", "generate"], project)
                cost = measure([build.binary, "mutant", "run", *chosen], project)
                now = statuses(build, project)
                by_build[build] = cost.run_cpu / len(chosen)
                each = f"{by_build[build]:.3f} s CPU each, after {cost.cpu - cost.run_cpu:.0f} s to prepare"
                differing = [id for id in chosen if now[id] != kind]
                print(build.label(f"{len(chosen)} {kind}: {each}; differing verdicts: {differing}"), flush=True)
        for kind, by_build in seconds.items():
            harness.print_against_baseline(kind, by_build)


if __name__ == "__main__":
    main()
