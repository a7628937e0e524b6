"""Runs inside Meson, as `meson runpython driver.py REQUEST`, and adapts its own test harness.

Meson's command line can neither say how a test would be run and judged, nor run tests in a given order, nor tell apart
two of one name. Meson still starts and judges each test. Every answer is a line of JSON after a marker.
"""

from __future__ import annotations

import json
import os
import sys
from typing import Any

from mesonbuild import coredata, mtest  # type: ignore[import-not-found]

with open(sys.argv[1], encoding="utf-8") as file:
    request = json.load(file)


def answer(value: Any) -> None:
    # Text that is not UTF-8 has no form in JSON.
    text = json.dumps(value, ensure_ascii=False, default=lambda other: type(other).__name__)
    sys.stdout.flush()
    sys.stdout.buffer.write(b"\nsievert: " + text.encode("utf-8", "surrogateescape") + b"\n")
    sys.stdout.buffer.flush()


class Lister(mtest.TestHarness):  # type: ignore[misc]
    def run_tests(self, runners: list[Any]) -> None:
        tests = []
        for runner in runners:
            test, env = runner.test, runner.runobj.env
            names = set(env) | set(os.environ)
            tests.append(
                {
                    "command": runner.cmd and runner.cmd + test.cmd_args,
                    "env": {name: env.get(name) for name in names if env.get(name) != os.environ.get(name)},
                    "timeout": runner.runobj.timeout,
                    "protocol": str(test.protocol),
                    "is_interactive": bool(runner.options.gdb),
                    "fields": vars(test),
                }
            )
        listing.update(tests=tests)


class Chooser(mtest.TestHarness):  # type: ignore[misc]
    has_failed = False

    def run_tests(self, runners: list[Any]) -> None:
        self.positions = {}
        chosen = [runners[test["number"]] for test in request["tests"]]
        for runner, test in zip(chosen, request["tests"]):
            assert runner.test.name == test["name"], "the tests have changed since they were listed"
            self.positions[id(runner.runobj)] = test["position"]
            runner.cmd = runner.cmd and test["launcher"] + runner.cmd
            runner.runobj.timeout = runner.runobj.timeout or request["timeout"]
            runner.run = self.unless_stopped(runner.run)
        super().run_tests(chosen)

    def unless_stopped(self, run: Any) -> Any:
        async def guarded(harness: Any) -> Any:
            return None if self.has_failed and request["fail_fast"] else await run(harness)

        return guarded

    def process_test_result(self, result: Any) -> None:
        if result is None:
            return
        super().process_test_result(result)
        self.has_failed |= result.res.is_bad()
        answer(
            {
                "position": self.positions[id(result)],
                "result": result.res.value,
                "is_bad": result.res.is_bad(),
                "status": result.returncode,
                "seconds": result.duration,
                "output": (result.stdo or "") + (result.stde or "") + getattr(result, "additional_error", ""),
            }
        )


flags = ["--no-rebuild", "--quiet", "--no-stdsplit", "--logbase", "", *request["flags"]]
if "tests" in request:
    mtest.TestHarness = Chooser
    sys.exit(min(mtest.run_with_args(flags), 1))

listing = {"version": coredata.version, "source": mtest.__file__, "environment": dict(os.environ), "tests": []}
mtest.TestHarness = Lister
# The only number that Meson draws is MALLOC_PERTURB_, which must not make a test seem changed.
mtest.random.randint = lambda _low, _high: request["perturbation"]
status = mtest.run_with_args(flags)
answer(listing)
sys.exit(status)
