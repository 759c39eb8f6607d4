"""Starts the recording, and cuts it into one trace a test."""

import atexit
import gc
import json
import os
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import FrameType
from typing import TYPE_CHECKING, Any

from ..layout import INJECT, OUTSIDE
from ..unmocked import real
from . import hooks
from .following import module_of
from .leftovers import Leftovers
from .listeners import Listeners
from .patching import heard
from .project import Project
from .recorder import Recorder

if TYPE_CHECKING:
    from ..boot.sitecustomize import Launch
    from .injector import Injector

PYTEST_HOOKS = f"{__package__}.pytest_hooks"
TEST, SUITE = "TRIAGE_TEST", "TRIAGE_SUITE"
"""For child processes: the test that is running, and the notes of the process that runs it."""
__unittest = True  # which hides this module's frames in a test's traceback


class Traces:
    def __init__(self, recorder: Recorder, launch: "Launch") -> None:
        self.recorder = recorder
        self.test = self.outside = OUTSIDE
        """The present test's trace, and the one that wider fixtures write to."""
        self.injector: Injector | None = None
        self.tested = self.error_outside = False
        self.environment, self.suite = os.environ, launch.suite
        self.tape = recorder.tape
        self.tape.note("process", launch.test, launch.program)
        self.hook = hooks.install(recorder)
        self.listeners = Listeners(recorder)
        self.leftovers = Leftovers(self.listeners.resources)
        when = self.listeners.imports.when
        when("unittest.case", self._wrap_unittest)
        when("unittest.async_case", lambda module: self._wrap_body(module.IsolatedAsyncioTestCase))
        when("unittest.loader", self._wrap_loader)
        when("_pytest.config", _join_pytest)
        when("asyncio.tasks", self._follow_tasks)
        for library in recorder.project.packs:
            when(library, lambda _: self.hook.hear_calls())
        if recorder.project.calls or recorder.project.sparse:
            self.hook.hear_calls()

    def begin(self, name: str, waived: bool = False) -> bool:
        """False for a test that runs within another, and is part of its trace."""
        if self.test != OUTSIDE:
            return False
        self.listeners.custody.rest()
        if not self.hook.heard_all():
            self.tape.note("end", OUTSIDE, False, False)
        if not self.tested:
            vars(threading)["_register_atexit"](self._before_threads_are_joined)
        self.tested = True
        self.test = self.tape.trace = next(self.tape.fresh)
        self.tape.note("test", self.test, name, waived)
        self.environment[TEST] = name
        if self.environment.get(SUITE) != (notes := self.tape.path + ".notes"):
            self.environment[SUITE] = notes
        if self.injector:
            self.injector.begin(name, waived)
        return True

    def finish(self, whole: bool, excused: bool = False) -> None:
        """End the trace, which is cut unless `whole`. A skip or an expected failure is `excused`."""
        self.listeners.settle(self.test)
        if excused:
            self.tape.note("abandoned", *self.leftovers.abandoned(self.test))
        self.recorder.handovers.dropped.clear()
        if self.injector:
            self.injector.end(whole)
        self.tape.note("end", self.test, whole, self.hook.heard_all())
        self.recorder.objects.forget(set())
        self.test = self.tape.trace = OUTSIDE
        self.environment[TEST] = ""

    def forked(self) -> None:
        self.recorder.forked(self.test)
        self.listeners.resources.forked()
        if self.suite and "multiprocessing.forkserver import main" in "".join(sys.orig_argv):
            # A fork server outlives the test that started it, and forks for whichever runs now.
            with suppress(OSError):
                self.tape.note("during", os.path.basename(self.suite), os.stat(self.suite).st_size)
        self.test = self.tape.trace = OUTSIDE

    def exit(self, early: bool = False) -> None:
        """`early`, the process has yet to end, and what it still holds may yet be closed."""
        # pytest leaves the last failure of a test where Python leaves an uncaught error.
        whole = self.test == OUTSIDE and not self.error_outside
        whole = whole and (self.tested or not hasattr(sys, "last_value"))
        self.listeners.settle(None)
        resources, in_worker = self.listeners.resources, bool(self.suite) and not self.tested
        if early and whole:
            self.leftovers.give_up_on_threads()
        if self.tested and any(not each.lasts for each in resources.owed()):
            gc.collect()  # The project's own finalizers may have something to close.
        # A worker that a test has started uses its pipes and files up to its end.
        lasting = resources.survivors(lambda it: it.lasts or not whole or (in_worker and it.may_be_held()))
        objects = () if whole else self.recorder.objects.survivors()
        self.tape.note("unjudged", *lasting, *objects, *self.leftovers.in_use(early))
        self.finish(whole)
        if not early:
            self.tape.note("exited")
        # Whatever daemon threads go on to do is in a trace that has no end.
        self.tape.trace = next(self.tape.fresh)

    def _before_threads_are_joined(self) -> None:
        if not self.error_outside:
            self.leftovers.give_up_on_threads()

    def watch_exit_handlers(self) -> Callable[[], None]:
        """Gives what undoes it."""
        plain: Any = atexit.register

        @wraps(plain)
        def register(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
            if self.recorder.sites.source(sys._getframe(1)).local:
                self.leftovers.handlers += function, arguments, keywords
            return plain(function, *arguments, **keywords)

        vars(atexit)["register"] = register
        return lambda: vars(atexit).update(register=plain)

    def _wrap_unittest(self, module: Any) -> None:
        plain = module.TestCase.run

        def mishaps(result: object) -> tuple[int, int]:
            """How many tests have failed, and how many were skipped or failed as expected."""
            failed, errors, skipped, expected = (
                len(getattr(result, each, ()))
                for each in ("failures", "errors", "skipped", "expectedFailures")
            )
            return failed + errors, skipped + expected

        @wraps(plain)
        def run(case: Any, result: Any = None) -> Any:
            began = self.begin(re.split(r"[\[( ]", case.id())[0])  # without any parameters
            before, after, in_fixture = mishaps(result), (-1, -1), self.tape.in_fixture
            self.recorder.set_in_fixture(True)
            try:
                outcome = plain(case, result)
                after = mishaps(outcome)
                if began and getattr(outcome, "shouldStop", False):
                    self.tape.note("stopped")
                return outcome
            finally:
                self.recorder.set_in_fixture(in_fixture)
                if began:
                    self.finish(after == before, after != before and after[0] == before[0])

        module.TestCase.run = run
        self._wrap_body(module.TestCase)

    def _wrap_loader(self, module: Any) -> None:
        def loading(frame: FrameType | None, *_: object) -> None:
            if self.test == OUTSIDE and module_of(frame) == "unittest.main":
                self.tape.note("partial")

        module.TestLoader.loadTestsFromNames = heard(module.TestLoader.loadTestsFromNames, loading)

    def _wrap_body(self, kind: Any) -> None:
        plain = kind._callTestMethod

        def body(case: Any, method: Any) -> None:
            self.recorder.set_in_fixture(False)
            try:
                plain(case, method)
            finally:
                self.recorder.set_in_fixture(True)

        kind._callTestMethod = body

    def _follow_tasks(self, module: Any) -> None:
        self.recorder.current_task = module.current_task
        self.recorder.running_loop = module.events._get_running_loop


def _join_pytest(config: Any) -> None:
    # Not PYTEST_PLUGINS: that would break a child which inherits it without the PYTHONPATH.
    config.default_plugins = (*config.default_plugins, PYTEST_HOOKS)


def _mark_if_idle(launch: "Launch", process: int) -> None:
    """Tell later runs of a test's helper that they need not start the agent at once."""
    source = launch.script and traces.recorder.project.source(launch.script, {"__name__": "__main__"})
    if not ((source and source.own) or traces.tape.pages or traces.tested) and real.getpid() == process:
        with suppress(OSError):
            real.close(real.open(launch.idle_mark, os.O_CREAT | os.O_WRONLY, 0o666))


traces: Traces


def start(launch: "Launch") -> None:
    global traces
    try:
        with open(os.path.join(launch.folder, "project.json"), encoding="utf-8") as file:
            project = Project(**json.load(file))
    except FileNotFoundError:
        return  # A process that outlived the recording has started this one.
    traces = Traces(Recorder(launch.folder, project), launch)
    if os.path.exists(request := os.path.join(launch.folder, INJECT)) and not traces.suite:
        from .injector import Injector

        traces.injector = Injector(traces, request)
    if launch.idle_mark and not project.packages:
        atexit.register(_mark_if_idle, launch, os.getpid())
    atexit.register(traces.hook.remove)
    atexit.register(traces.exit)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=traces.forked)
