"""What the replays of JVM projects share: small faults, a build, and the JUnit reports by which they judge a run."""

import argparse
import random
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from timing import Timed, timed

FAULTS = [
    (" == ", " != "),
    (" != ", " == "),
    (" < ", " >= "),
    (" > ", " <= "),
    (" + 1", " - 1"),
    (" && ", " || "),
    ("return true", "return false"),
    ("return false", "return true"),
    ("(!", "("),
    ('return "', 'return "x'),
]
# Comments change no code, and a fault in the head of a loop seldom ends.
PASSED_OVER = ("/*", "*", "//", "for ", "while ", "} while ")


@dataclass(frozen=True)
class Fault:
    file: str
    line: int
    old: str
    new: str

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line} {self.new.strip()}"

    def plant(self, tree: Path) -> None:
        lines = (tree / self.file).read_bytes().split(b"\n")
        lines[self.line - 1] = lines[self.line - 1].replace(self.old.encode(), self.new.encode(), 1)
        (tree / self.file).write_bytes(b"\n".join(lines))


@dataclass
class Report:
    """Methods are named as `class#method`. All the runs of a parameterised one count as one."""

    ran: set[str]
    failed: set[str]
    run: Timed


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", type=Path, help="it has been built, and its tests are given after `--`")
    parser.add_argument("--build", metavar="CMD", help="compiles the edited files in place of {}, if the tests do not")
    parser.add_argument("--reports", type=Path, required=True, help="where the tests write JUnit XML, from the root")
    parser.add_argument("--seed", type=int, default=1)


def shuffled_faults(tree: Path, seed: int) -> list[Fault]:
    faults = []
    for path in sorted(tree.glob("src/main/**/*.java")):
        for number, line in enumerate(path.read_bytes().decode("latin-1").split("\n"), start=1):
            if not line.lstrip().startswith(PASSED_OVER):
                faults += [Fault(str(path.relative_to(tree)), number, old, new) for old, new in FAULTS if old in line]
    random.Random(seed).shuffle(faults)
    return faults


def build(command: str | None, tree: Path, files: Sequence[str]) -> bool:
    if command is None or not files:
        return True
    return timed(["sh", "-c", command.replace("{}", shlex.join(files))], tree).status == 0


@contextmanager
def planted(fault: Fault, command: str | None, tree: Path) -> Iterator[bool]:
    """Gives whether the project still builds."""
    original = (tree / fault.file).read_bytes()
    fault.plant(tree)
    yield build(command, tree, [fault.file])
    (tree / fault.file).write_bytes(original)
    build(command, tree, [fault.file])


def without_parameters(method: str) -> str:
    return re.split(r"[(\[{]", method)[0]


def run_tests(command: Sequence[str | Path], tree: Path, reports: Path) -> Report:
    """The reports are the test framework's own word, so Sievert does not judge itself."""
    shutil.rmtree(tree / reports, ignore_errors=True)
    report = Report(set(), set(), timed(command, tree))
    for file in (tree / reports).glob("TEST-*.xml"):
        # A test's output may hold characters that XML does not allow.
        text = re.sub(r"<system-(out|err)>.*?</system-\1>", "", file.read_text(errors="replace"), flags=re.DOTALL)
        for case in ElementTree.fromstring(text).iter("testcase"):
            name = without_parameters(case.attrib["classname"] + "#" + case.attrib["name"])
            if case.find("skipped") is None:
                report.ran.add(name)
            if case.find("failure") is not None or case.find("error") is not None:
                report.failed.add(name)
    return report
