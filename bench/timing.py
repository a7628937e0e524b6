"""Runs a command, and says what it cost."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Timed:
    status: int
    output: str
    cpu: float
    """Seconds, of the whole process tree."""
    wall: float
    megabytes: float
    """The peak of its largest process."""


def timed(command: Sequence[str | Path], folder: Path) -> Timed:
    with tempfile.TemporaryFile() as log:
        start = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read().decode(errors="replace")
    return Timed(process.returncode, output, usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)


def checked(command: Sequence[str | Path], folder: Path) -> Timed:
    """Ends the benchmark if the command fails."""
    run = timed(command, folder)
    if run.status != 0:
        raise SystemExit(f"{run.output[-4000:]}\nfailed: {' '.join(map(str, command))}")
    return run
