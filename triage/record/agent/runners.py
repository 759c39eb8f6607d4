"""Starts the recording, and cuts it into one trace a test."""

import atexit
import json
import os
import re
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from ..layout import OUTSIDE
from . import hooks
from .catalogue import DESCRIPTOR
from .listeners import Listeners
from .project import Project
from .recorder import Recorder
from .resources import Resource, shows

PYTEST_HOOKS = f"{__package__}.pytest_hooks"
TEST, SUITE = "TRIAGE_TEST", "TRIAGE_SUITE"
"""For child processes: the test that is running, and the notes of the process that runs it."""
__unittest = True  # which hides this module's frames in a test's traceback


class Traces:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.test = OUTSIDE
        self.tested = self.error_outside = False
        self.exit_handlers = False
        """Whether the project has code that is still to run when the last test has."""
        self.environment, self.suite = os.environ, os.environ.get(SUITE, "")
        self.tape = recorder.tape
        self.tape.note("process", os.environ.get(TEST, ""), _program())
        self.hook = hooks.install(recorder)
        self.listeners = Listeners(recorder)
        when = self.listeners.imports.when
        when("unittest.case", self._wrap_unittest)
        when("unittest.async_case", lambda module: self._wrap_body(module.IsolatedAsyncioTestCase))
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
        self.tested = True
        self.test = self.tape.trace = next(self.tape.fresh)
        self.tape.note("test", self.test, name, waived)
        self.environment.update({TEST: name, SUITE: self.tape.path + ".notes"})
        return True

    def finish(self, whole: bool) -> None:
        """A trace is cut unless it is noted as whole."""
        self.listeners.settle(self.test)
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
        unsure = not whole or (early and (self.exit_handlers or self._finalizers_wait()))
        running = _running_threads() if early else []
        # Where only timers are left, nobody will cancel one. A brief one holds nothing up.
        alone = not unsure and all(isinstance(each, threading.Timer) for each in running)
        stuck = [id(each) for each in running if alone and shows(lambda timer: timer.interval >= 1, each)]
        if unsure := unsure or bool(running):
            self.tape.note("unjudged", *self.recorder.objects.survivors())

        def may_last(it: Resource) -> bool:
            # Else a timer that happens to be waiting would hide every descriptor that was dropped.
            dropped = alone and it.kind is DESCRIPTOR and not it.may_be_held()
            # A worker that a test has started uses its pipes and files up to its end.
            in_worker = bool(self.suite) and not self.tested and it.may_be_held()
            return it.lasts or in_worker or (unsure and not dropped and it.address not in stuck)

        self.tape.note("unjudged", *self.listeners.resources.survivors(may_last))
        self.finish(whole)

    def _finalizers_wait(self) -> bool:
        """Whether `weakref.finalize` will do something to a recorded object at exit."""
        waiting = [*vars(weakref.finalize)["_registry"].values()]
        things = (thing for each in waiting for thing in (getattr(each.func, "__self__", None), *each.args))
        return any(map(self.recorder.objects.find, things))

    def watch_exit_handlers(self) -> Callable[[], None]:
        """Gives what undoes it."""
        plain: Any = atexit.register

        @wraps(plain)
        def register(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
            self.exit_handlers |= self.recorder.sites.source(sys._getframe(1)).local
            return plain(function, *arguments, **keywords)

        vars(atexit)["register"] = register
        return lambda: vars(atexit).update(register=plain)

    def _wrap_unittest(self, module: Any) -> None:
        plain = module.TestCase.run

        def mishaps(result: object) -> int:
            lists = "failures", "errors", "skipped", "expectedFailures"
            return sum(len(getattr(result, each, ())) for each in lists)

        @wraps(plain)
        def run(case: Any, result: Any = None) -> Any:
            began = self.begin(re.split(r"[\[( ]", case.id())[0])  # without any parameters
            before, whole, in_fixture = mishaps(result), False, self.tape.in_fixture
            self.recorder.set_in_fixture(True)
            try:
                outcome = plain(case, result)
                whole = mishaps(outcome) == before
                return outcome
            finally:
                self.recorder.set_in_fixture(in_fixture)
                if began:
                    self.finish(whole)

        module.TestCase.run = run
        self._wrap_body(module.TestCase)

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


def _running_threads() -> list[threading.Thread]:
    """Python waits for them before it ends."""
    return [each for each in threading.enumerate() if not each.daemon and each is not threading.main_thread()]


def _program() -> str:
    """The script or module, without its arguments, which may be secrets."""
    first = sys.orig_argv[len(sys.orig_argv) - len(sys.argv)] if sys.argv[0] == "-m" else sys.argv[0]
    return "python" if first in ("", "-", "-c") else os.path.basename(first).removeprefix("-m")


traces: Traces


def start(folder: str) -> None:
    global traces
    try:
        with open(os.path.join(folder, "project.json"), encoding="utf-8") as file:
            project = Project(**json.load(file))
    except FileNotFoundError:
        return  # A process that outlived the recording has started this one.
    traces = Traces(Recorder(folder, project))
    atexit.register(traces.hook.remove)
    atexit.register(traces.exit)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=traces.forked)
