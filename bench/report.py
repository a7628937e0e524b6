#!/usr/bin/env python3
"""Times the HTML report of a project that has results: writing it, and opening its views in headless Chromium.

Usage: report.py PROJECT [-- global flags of sievert]
"""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import harness
from mutate import measure

FLAGS = "--headless --remote-debugging-pipe --disable-gpu --no-first-run --disable-background-networking"
FLAGS += " --disable-quic --disable-component-update --disable-sync"
# Milliseconds from the start of the navigation until the view has been painted.
PAINTED = """document.querySelector('main .card') && new Promise((resolve) =>
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))))"""


def seconds_to_open(address: str, profile: Path) -> float:
    command = [shutil.which("chromium") or "google-chrome", *FLAGS.split(), f"--user-data-dir={profile}"]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >&2', "sh", *command]
    with subprocess.Popen(piped, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as browser:

        def call(method: str, session: str | None = None, **params: object) -> Any:
            assert browser.stdin and browser.stdout
            message = {"id": 1, "method": method, "params": params} | ({"sessionId": session} if session else {})
            browser.stdin.write(json.dumps(message).encode() + b"\0")
            browser.stdin.flush()
            while True:
                text = b""
                while (byte := browser.stdout.read(1)) not in (b"\0", b""):
                    text += byte
                if "id" in (answer := json.loads(text)):
                    return answer.get("result", {})

        target = call("Target.createTarget", url="about:blank")["targetId"]
        session = call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        # The browser's own start is not the page's.
        time.sleep(2)
        call("Page.navigate", session, url=address)
        while not (
            painted := call("Runtime.evaluate", session, expression=PAINTED, awaitPromise=True)
            .get("result", {})
            .get("value")
        ):
            time.sleep(0.02)
        call("Browser.close")
        return float(painted) / 1000


def main() -> None:
    parser = harness.timing_parser(__doc__, runs=3)
    parser.add_argument("project", type=Path)
    options, flags = harness.parse_with_flags(parser)
    builds = harness.builds(options)
    json_report = [options.sievert, *flags, "report", "--format", "json"]
    totals = json.loads(subprocess.check_output(json_report, cwd=options.project))
    largest = max(totals["files"], key=lambda file: int(file["mutants"]))

    with harness.scratch_folder() as scratch:
        pages = {build: build.folder(scratch) / "report.html" for build in builds}

        def write(build: harness.Build) -> float:
            command = [build.binary, *flags, "report", "--format", "html", "--output", str(pages[build])]
            return measure(command, options.project).wall

        def show(view: str, build: harness.Build) -> float:
            address = f"{pages[build].as_uri()}#{urlencode({'view': view, 'file': largest['file']})}"
            return seconds_to_open(address, build.folder(scratch) / "profile")

        def medians(seconds_of: Callable[[harness.Build], float]) -> dict[harness.Build, float]:
            runs = harness.take_turns({build: partial(seconds_of, build) for build in builds}, options.runs)
            return {build: statistics.median(runs[build]) for build in builds}

        written = medians(write)
        for build, seconds in written.items():
            megabytes = pages[build].stat().st_size / 2**20
            print(build.label(f"{totals['mutants']} mutants, {megabytes:.0f} MB, written in {seconds:.2f} s"))
        harness.print_against_baseline("writing", written)
        for view in ["overview", "mutants", "source"]:
            shown = medians(partial(show, view))
            print(f"{view:10}usable after {shown[builds[-1]]:.2f} s")
            harness.print_against_baseline(view, shown)


if __name__ == "__main__":
    main()
