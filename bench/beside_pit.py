#!/usr/bin/env python3
"""Measures `sievert mutate --operators pit` beside PIT, each from a fresh copy, and compares their verdicts.

PIT's command must build the project, and write its report as XML. With --edit, it also measures a run after that edit.

Usage: beside_pit.py PROJECT [--pit CMD] [--edit FILE OLD NEW] [options] [-- flags of sievert mutate]
"""

import argparse
import json
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

import harness
from timing import Timed, checked

Place = tuple[str, int, str]
"""A class, a line, and a mutator of PIT."""


def mutations_in(reports: Iterable[Path]) -> dict[Place, list[ElementTree.Element]]:
    found: dict[Place, list[ElementTree.Element]] = defaultdict(list)
    for report in reports:
        for mutation in ElementTree.parse(report).getroot():
            outer_class = mutation.findtext("mutatedClass", "").split("$")[0]
            mutator = mutation.findtext("mutator", "").rsplit(".", 1)[-1]
            found[outer_class, int(mutation.findtext("lineNumber", "0")), mutator].append(mutation)
    return found


def describe(tool: str, run: Timed, mutations: dict[Place, list[ElementTree.Element]]) -> int:
    statuses = [mutation.get("status", "") for at_place in mutations.values() for mutation in at_place]
    counts = ", ".join(f"{statuses.count(status)} {status.lower()}" for status in sorted(set(statuses)))
    print(f"{tool}: {len(statuses)} mutants ({counts})")
    print(f"  {run.wall:.1f} s wall, {run.cpu:.1f} s CPU, {run.megabytes:.0f} MB in its largest process", flush=True)
    return len(statuses)


def mutate(options: argparse.Namespace, flags: list[str], project: Path) -> tuple[Timed, float]:
    """Also returns the seconds that the project's own build took."""
    run = checked([options.sievert, "-v", "mutate", "--operators", "pit", *flags], project)
    build = re.search(r"Building a private copy \(\w+\) took ([\d.]+) s", run.output)
    return run, float(build[1]) if build else 0.0


def compare_with_pit(options: argparse.Namespace, ours: Timed, project: Path, scratch: Path) -> None:
    checked([options.sievert, "report", "--format", "pit", "--output", scratch / "mutations.xml"], project)
    own = mutations_in([scratch / "mutations.xml"])
    own_count = describe("sievert", ours, own)
    if not options.pit:
        return
    copy = harness.fresh_copy(options.project, scratch / "pit")
    checked(["sh", "-c", options.pit_setup], copy)
    theirs = checked(["sh", "-c", options.pit], copy)
    peer = mutations_in(copy.glob("**/pit-reports/mutations.xml"))
    peer_count = describe("PIT", theirs, peer)
    print(f"PIT takes {theirs.wall / ours.wall:.1f} times the wall time, and {theirs.cpu / ours.cpu:.1f} times the CPU")
    print(f"sievert makes {own_count / peer_count:.0%} as many mutants")

    shared = [place for place in sorted(own) if len(own[place]) == len(peer.get(place, [])) == 1]
    differing = [place for place in shared if own[place][0].get("detected") != peer[place][0].get("detected")]
    print(f"{len(differing)} of the {len(shared)} changes that both make once on a line have another verdict")
    for place in differing:
        mine, other = own[place][0], peer[place][0]
        change = f"{place[0]}:{place[1]} {mine.findtext('description')}"
        print(f"  {change}: {mine.get('status')}, PIT {other.get('status')}")


def verdicts(options: argparse.Namespace, project: Path) -> dict[str, str]:
    listed = subprocess.check_output([options.sievert, "mutant", "list", "--json"], cwd=project)
    return {mutant["id"]: mutant["status"] for mutant in map(json.loads, listed.splitlines())}


def measure_edit(options: argparse.Namespace, flags: list[str], project: Path, scratch: Path) -> None:
    file, old, new = options.edit
    text = (project / file).read_text()
    if old not in text:
        raise SystemExit(f"{file} has no `{old}`")
    (project / file).write_text(text.replace(old, new, 1))
    kept, kept_build = mutate(options, flags, project)
    copy = harness.fresh_copy(project, scratch / "fresh")
    fresh, fresh_build = mutate(options, flags, copy)
    beyond_kept, beyond_fresh = kept.wall - kept_build, fresh.wall - fresh_build
    print(f"after the edit: {beyond_kept:.1f} s beyond the build's {kept_build:.1f} s")
    print(f"a fresh run: {beyond_fresh:.1f} s beyond the build's {fresh_build:.1f} s; {beyond_kept / beyond_fresh:.0%}")
    if verdicts(options, project) != verdicts(options, copy):
        raise SystemExit("the verdicts differ")
    print("the verdicts are the same")


def main() -> None:
    parser = harness.option_parser(__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--pit", metavar="CMD", help="builds the project and runs PIT")
    parser.add_argument("--pit-setup", default="true", metavar="CMD", help="adds PIT to the build; it is not timed")
    parser.add_argument("--edit", nargs=3, metavar=("FILE", "OLD", "NEW"), help="replaces a text once")
    options, flags = harness.parse_with_flags(parser)

    with harness.scratch_folder() as scratch:
        project = harness.fresh_copy(options.project, scratch / "project")
        ours, _ = mutate(options, flags, project)
        compare_with_pit(options, ours, project, scratch)
        if options.edit:
            measure_edit(options, flags, project, scratch)


if __name__ == "__main__":
    main()
