#!/usr/bin/env python3
"""Times the HTML report of a project that has results: writing it, and opening its views in headless Chromium.

Usage: report.py PROJECT [-- global flags of sievert]
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--sievert", default=str(Path(__file__).parent / "../target/release/sievert"))
    parser.add_argument("--runs", type=int, default=3)
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options = parser.parse_args(sys.argv[1:split])
    report = [os.path.abspath(options.sievert), *sys.argv[split + 1 :], "report", "--format"]

    with tempfile.TemporaryDirectory() as scratch:
        page, runs = Path(scratch, "report.html"), range(options.runs)
        totals = json.loads(subprocess.check_output([*report, "json"], cwd=options.project))
        written = statistics.median(
            measure([*report, "html", "--output", str(page)], options.project).wall for _ in runs
        )
        print(f"{totals['mutants']} mutants, {page.stat().st_size / 2**20:.0f} MB, written in {written:.2f} s")
        largest = max(totals["files"], key=lambda file: int(file["mutants"]))
        for view in ["overview", "mutants", "source"]:
            address = f"{page.as_uri()}#{urlencode({'view': view, 'file': largest['file']})}"
            seconds = statistics.median(seconds_to_open(address, Path(scratch, "profile")) for _ in runs)
            print(f"{view:10}usable after {seconds:.2f} s")


if __name__ == "__main__":
    main()
