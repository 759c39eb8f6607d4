"""Chooses a test for each call that is to raise, and runs it again after the last test."""

import gc
import json
import os
import signal
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import layout
from ..unmocked import real
from .injection import HUNG, LEFT_OPEN, MISSED, Injection
from .reruns import in_child
from .survey import Chance, Survey

if TYPE_CHECKING:
    from .runners import Traces

SLOW_SECONDS = 1
"""Below this, tests are compared by their number of calls, which is the same in each run."""
TRIES, RETRIED = 3, "retried"
"""How many tests are tried until one comes back to a call."""
PROGRESS_SECONDS = 15
"""How often progress is shown where there is no terminal."""
PATIENCE_SECONDS, PATIENCE_FACTOR = 2, 4
"""A test hangs once it has taken so many seconds beyond so many times its own time."""


class Test(NamedTuple):
    cost: tuple[int, int]
    name: str
    seconds: float
    rerun: Callable[[], object]


Options = list[tuple[Test, Chance]]
"""The chances of one kind, the best first."""


def _shared(kinds: list[Options]) -> list[list[Options]]:
    """Return the kinds in groups, each of which one injection serves."""
    groups: dict[object, list[Options]] = defaultdict(list)
    for options in kinds:
        test, chance = options[0]
        groups[test, chance[:3]].append(options)
    return [*groups.values()]


class Injector:
    def __init__(self, traces: "Traces", path: str) -> None:
        with open(path, encoding="utf-8") as file:
            request = json.load(file)
        self.traces, self.root, self.budget = traces, request["root"], request["seconds"]
        rules = [layout.Owed(*rule) for rule in request["rules"]]
        self.survey = Survey(traces.recorder, traces.hook, rules, request["at"])
        self.rerun: Callable[[], object] | None = None
        """Runs the present test again. The test runner's hooks set it."""
        self.quickest: dict[object, Options] = defaultdict(list)
        """For each kind of chance, its first calls, in the quickest tests that make them."""
        self.name, self.started, self.process = "", 0.0, os.getpid()
        self.fixture_seconds = 0.0
        """The longest that a set-up or a teardown took. A test that runs alone needs the wider ones too."""
        traces.hook.hear_calls()
        traces.listeners.imports.when("unittest.result", self._join_unittest)

    def begin(self, name: str, waived: bool) -> None:
        self.name, self.started = name, real.monotonic()
        self.survey.switch(not waived)

    def end(self, passed: bool) -> None:
        seconds = real.monotonic() - self.started
        if passed and self.rerun:
            cost = int(seconds / SLOW_SECONDS).bit_length(), self.survey.duties.rows
            test = Test(cost, self.name, seconds, self.rerun)
            for kind, chance in [*self.survey.found.items()]:
                options = [*self.quickest[kind], (test, chance)]
                self.quickest[kind] = sorted(options, key=lambda each: (each[1].rank, each[0].cost))[:TRIES]
        self.rerun = None
        self.survey.switch(False)

    def _join_unittest(self, module: Any) -> None:
        start, stop = module.TestResult.startTest, module.TestResult.stopTestRun

        def rerun(case: Any) -> None:
            sys.modules["unittest"].TestSuite([type(case)(case._testMethodName)]).run(module.TestResult())

        def started(result: Any, case: Any) -> None:
            self.rerun = self.rerun or partial(rerun, case)
            start(result, case)

        def stopped(result: Any) -> None:
            stop(result)
            if not result.shouldStop:
                self.run()

        module.TestResult.startTest, module.TestResult.stopTestRun = started, stopped

    def run(self) -> None:
        """Carry out what is planned, unless a test is running or this is a process that a test forked."""
        if self.traces.test != layout.OUTSIDE or os.getpid() != self.process or not self.name:
            return
        waiting, outcomes = sorted(self.quickest.values(), key=lambda each: each[0][0].cost), Counter[str]()
        self.name, end, shown = "", real.monotonic() + (self.budget or float("inf")), 0.0
        self.quickest.clear()
        gc.freeze()  # or each child's collector would copy all of the parent's memory
        plan = _shared(waiting)
        for number, kinds in enumerate(plan, 1):
            if (now := real.monotonic()) >= end:
                break
            if os.isatty(2) or now > shown + PROGRESS_SECONDS:
                start = "\r" if os.isatty(2) and shown else "\n"
                os.write(2, f"{start}Making calls raise: {number:,} of {len(plan):,} ".encode())
                shown = now
            test, chances = kinds[0][0][0], [options[0][1] for options in kinds]
            outcome = self._inject(test, chances, end - now)
            # A test may run otherwise the second time, so each kind gets a try alone, and then the next test.
            rest = [[options[len(kinds) == 1 :]] for options in kinds]
            others = [each for each in rest if each[0]] if outcome == MISSED else []
            plan += others
            outcomes[RETRIED if others else outcome] += outcome != HUNG or real.monotonic() < end
        gc.unfreeze()
        if shown:
            os.write(2, b"\r\x1b[K" if os.isatty(2) else b"\n")
        retried = outcomes.pop(RETRIED, 0)
        self.traces.tape.note(
            "injected", len(plan) - retried, outcomes.total(), outcomes[MISSED], outcomes[HUNG]
        )
        if self.survey.at:
            self.traces.tape.note("partial")

    def _inject(self, test: Test, chances: list[Chance], seconds: float) -> str:
        """Return the outcome. The child's tape joins the others only if it may show a violation."""
        traces, tape, folder = self.traces, self.traces.tape, self.traces.tape.folder
        injection = Injection(self.survey, traces.listeners.resources, chances, test.name)
        patience = PATIENCE_SECONDS + PATIENCE_FACTOR * (test.seconds + self.fixture_seconds)

        def job() -> str:
            os.environ.pop("TRIAGE_RECORD", None)
            signal.signal(signal.SIGALRM, injection.interrupt)
            signal.setitimer(signal.ITIMER_REAL, patience, patience / 2)
            traces.begin(test.name)
            traces.outside, self.survey.duties.opened = traces.test, injection.opened
            with suppress(BaseException):
                test.rerun()
            signal.setitimer(signal.ITIMER_REAL, 0)
            injection.finish()
            for ending in (".calls", ".notes") if injection.outcome == LEFT_OPEN else ():
                path = injection.tape_path + ending
                os.rename(path, os.path.join(folder, os.path.basename(path)))
            return injection.outcome

        try:
            with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as tape.folder:
                return in_child(job, self.root, tape.folder, min(3 * patience, seconds))
        finally:
            tape.folder = folder
