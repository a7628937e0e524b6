#!/usr/bin/env python3
"""Says what share of the test classes a change to one class selects, as a mean over a Maven project's classes.

It reads the records of a run with `--granularity class`. Nested classes count as part of their outer class.
"""

import json
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path

import harness


def main() -> None:
    parser = harness.option_parser(__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--store", type=Path, required=True)
    options = parser.parse_args()
    sievert = [options.sievert, "-C", str(options.project), "--store", str(options.store.resolve())]

    reports = options.project.glob("target/surefire-reports/TEST-*.xml")
    tests = {report.stem.removeprefix("TEST-").split("$")[0] for report in reports}
    users: dict[str, set[str]] = defaultdict(set)
    always = set()
    for test in tests:
        for line in map(json.loads, subprocess.check_output([*sievert, "deps", "--json", test]).splitlines()):
            if line["kind"] == "untraced":
                always.add(test)
            elif line["kind"] == "class":
                users[line["name"].split("$")[0]].add(test)
    sources = options.project / "src/main/java"
    files = [file for file in sources.rglob("*.java") if "-" not in file.name]
    classes = [".".join(file.relative_to(sources).with_suffix("").parts) for file in files]
    share = statistics.mean(len(users[name] | always) for name in classes) / len(tests)
    print(f"a change to one of {len(classes)} classes selects {share:.1%} of {len(tests)} test classes")


if __name__ == "__main__":
    main()
