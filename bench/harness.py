"""What the benchmarks share: their options, the builds of Sievert that they measure, and their copies of a project."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

RELEASE_BUILD = Path(__file__).parent / "../target/release/sievert"

Key = TypeVar("Key")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Build:
    """A binary of Sievert that is measured."""

    binary: str
    is_baseline: bool

    def label(self, text: str) -> str:
        return f"baseline: {text}" if self.is_baseline else text

    def folder(self, scratch: Path) -> Path:
        """Its own folder, since two builds cannot share a store.

        The names are equally long, so that no path's length changes what a mutant's undefined behaviour meets.
        """
        folder = scratch / ("old" if self.is_baseline else "new")
        folder.mkdir(exist_ok=True)
        return folder


def executable(text: str) -> str:
    """The path is made absolute, because commands run in a copy of the project."""
    path = Path(text).resolve()
    if not path.is_file() or not os.access(path, os.X_OK):
        raise argparse.ArgumentTypeError(f"{path} is not an executable file; `cargo build --release` makes one")
    return str(path)


def option_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--sievert", type=executable, default=str(RELEASE_BUILD), metavar="BINARY", help="default: the release build"
    )
    return parser


def timing_parser(description: str | None, runs: int | None = None) -> argparse.ArgumentParser:
    """The options of a script that measures time. `runs` is the default of `--runs`, if the script repeats itself."""
    parser = option_parser(description)
    parser.add_argument("--baseline", type=executable, metavar="BINARY", help="an earlier build, to measure in turns")
    if runs is not None:
        parser.add_argument("--runs", type=int, default=runs, help="how many rounds to take the median of")
    return parser


def parse_with_flags(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, list[str]]:
    """The script's own options, and the flags after `--`, which are for Sievert."""
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    return parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]


def builds(options: argparse.Namespace) -> list[Build]:
    """The baseline, if there is one, and then the build under test."""
    current = Build(options.sievert, is_baseline=False)
    if options.baseline is None:
        return [current]
    return [Build(options.baseline, is_baseline=True), current]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch)


def fresh_copy(project: Path, copy: Path) -> Path:
    """Replaces `copy` with the project's files, without its history and its store."""
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(project, copy, symlinks=True, ignore=shutil.ignore_patterns(".sievert", ".git"))
    return copy


def take_turns(variants: Mapping[Key, Callable[[], Result]], rounds: int) -> dict[Key, list[Result]]:
    """Runs each variant once a round, so that a change in the machine's load falls on all of them."""
    results: dict[Key, list[Result]] = {key: [] for key in variants}
    for _ in range(rounds):
        for key, run in variants.items():
            results[key].append(run())
    return results


def print_against_baseline(what: str, seconds: Mapping[Build, float]) -> None:
    """Prints nothing if no baseline was measured."""
    baseline = next((figure for build, figure in seconds.items() if build.is_baseline), None)
    if baseline is None:
        return
    current = next(figure for build, figure in seconds.items() if not build.is_baseline)
    change = f": {current / baseline - 1:+.1%}" if baseline > 0 else ""
    print(f"{what}: {current:.3f} s against the baseline's {baseline:.3f} s{change}")
