"""Starts the recording, and cuts it into one trace a test."""

import atexit
import json
import os
import sys
from functools import wraps
from typing import Any

from . import hooks
from .project import Project
from .recorder import Recorder

OUTSIDE = 0
"""The trace of whatever happens in no test: all of a script, or a suite's imports and wider fixtures."""
PYTEST_HOOKS = f"{__package__}.pytest_hooks"


class Traces:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.test = OUTSIDE
        self.tested = self.error_outside = False
        self.test_name = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
        self.waiting = {"unittest.case": self._wrap_unittest, "_pytest.config": _join_pytest}
        self.waiting["asyncio.tasks"] = self._follow_tasks
        recorder.tape.note("process", self.test_name, _program())
        self.rearm = hooks.install(recorder)
        self.find_spec()

    def begin(self, name: str) -> bool:
        """False for a test that runs within another, and is part of its trace."""
        if self.test != OUTSIDE:
            return False
        self.rearm()
        self.tested = True
        self.test = self.recorder.trace = next(self.recorder.fresh)
        self.recorder.tape.note("test", self.test, name)
        return True

    def finish(self, whole: bool) -> None:
        """A trace is cut unless it is noted as whole."""
        heard = self.rearm() and not self.recorder.tape.failed
        self.recorder.tape.note("end", self.test, whole, heard)
        self.recorder.objects.forget(set())
        self.test = self.recorder.trace = OUTSIDE

    def forked(self) -> None:
        self.recorder.forked(self.test)
        self.test = self.recorder.trace = OUTSIDE

    def exit(self) -> None:
        if self.tested:
            self.recorder.tape.note("survivors", *self.recorder.objects.survivors())
        self.finish(self.test == OUTSIDE and not self.error_outside and not hasattr(sys, "last_value"))

    def find_spec(self, *_: object) -> None:
        """As an import hook that finds nothing, meet each library soon after the program has loaded it."""
        for name in [*self.waiting]:
            module = sys.modules.get(name)
            if module and not getattr(module.__spec__, "_initializing", False):
                self.waiting.pop(name, lambda _: None)(module)

    def _wrap_unittest(self, module: Any) -> None:
        plain = module.TestCase.run

        def mishaps(result: object) -> int:
            return sum(
                len(getattr(result, each, ()))
                for each in ("failures", "errors", "skipped", "expectedFailures")
            )

        @wraps(plain)
        def run(case: Any, result: Any = None) -> Any:
            if not self.begin(case.id()):
                return plain(case, result)
            before, whole = mishaps(result), False
            try:
                outcome = plain(case, result)
                whole = mishaps(outcome) == before
                return outcome
            finally:
                self.finish(whole)

        module.TestCase.run = run

    def _follow_tasks(self, module: Any) -> None:
        self.recorder.current_task = module.current_task
        self.recorder.running_loop = module.events._get_running_loop


def _join_pytest(config: Any) -> None:
    # Not PYTEST_PLUGINS: that would break a child which inherits it without the PYTHONPATH.
    config.default_plugins = (*config.default_plugins, PYTEST_HOOKS)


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
    sys.meta_path.insert(0, traces)
    atexit.register(traces.exit)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=traces.forked)
