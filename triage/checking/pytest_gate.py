"""Records a pytest run, checks it when the last test has run, and fails the tests that broke a rule.

Not sooner: until then, a later test or a wider fixture may still close what a test left open.
"""

from __future__ import annotations

import gc
import os
import runpy
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from triage.checking import packs
from triage.checking.settings import project_settings
from triage.checking.wanted import tape_folder_for
from triage.errors import TriageError
from triage.record import recording
from triage.text import printable

if TYPE_CHECKING:
    from triage.rules.listed import RuleFile


def attach(config: pytest.Config) -> None:
    """Start the agent in this very process, unless it runs already."""
    runpy.run_path(str(recording.BOOT / "sitecustomize.py"))["start"]()
    with _usage_errors():
        recording.check_not_refused(Path(os.environ[recording.VARIABLE]))
    if hasattr(sys.modules["_triage_agent.record.agent.runners"], "traces"):
        config.pluginmanager.import_plugin("_triage_agent.record.agent.pytest_hooks")


def start(config: pytest.Config) -> None:
    options = config.known_args_namespace
    cleanup = ExitStack()
    config.add_cleanup(cleanup.close)
    with _usage_errors():
        settings = _settings()
        rules = Path(options.triage_rules).absolute() if options.triage_rules else None
        settings["package"] = options.triage_package or settings["package"]
        if not rules:  # These choose the events of the project's own rules.
            settings.update(package=[], include=[], exclude=[])
        settings["packs"] = options.triage
        settings["strict"] |= options.triage_strict
        # An xdist worker, or a run under `triage record`, is being recorded already.
        if is_own := recording.VARIABLE not in os.environ:
            folder = cleanup.enter_context(
                tape_folder_for(rules, settings["package"], all_packs=options.triage)
            )
            if options.triage_inject:
                with _without_threads_or_collections():
                    from triage.checking.injections import Request

                    Request(options.triage_inject_seconds).write(folder, _rulebook(rules, settings).listed)
            patch = cleanup.enter_context(pytest.MonkeyPatch.context())
            for name, value in recording.environment(folder).items():
                patch.setenv(name, value)
    attach(config)
    cleanup.callback(_traces().watch_exit_handlers())
    gate = Gate(rules, Path(os.environ[recording.VARIABLE]), settings, is_own)
    config.pluginmanager.register(gate)


def _traces() -> Any:
    return sys.modules["_triage_agent.record.agent.runners"].traces


def _rulebook(path: Path | None, settings: dict[str, Any]) -> RuleFile:
    from triage.checking.rulebook import read_rulebook, with_packs
    from triage.rules.listed import RuleFile

    rules = read_rulebook(path) if path else RuleFile([], [])
    return with_packs(rules, packs.installed() if settings["packs"] else ())


def _settings() -> dict[str, Any]:
    given, path = project_settings()
    settings: dict[str, Any] = {"paths": given.get("paths", "")}
    for key in ("package", "include", "exclude"):
        words = given.get(key, [])
        settings[key] = [*map(str, words if isinstance(words, list) else [words])]
    for key in ("strict", "exempt-tests"):
        settings[key] = given.get(key, False)
        if not isinstance(settings[key], bool):
            raise TriageError(f"{path}: {key} in [tool.triage] must be true or false")
    return settings


@contextmanager
def _usage_errors() -> Iterator[None]:
    try:
        yield
    except TriageError as error:
        raise pytest.UsageError(printable(str(error))) from None


@contextmanager
def _without_threads_or_collections() -> Iterator[None]:
    """Loading numpy would start threads, and set off collections over all that the tests have left."""
    collects = gc.isenabled()
    gc.disable()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OPENBLAS_NUM_THREADS", "1")
            yield
    finally:
        if collects:
            # This makes them old, or the first collection would go through all that was made meanwhile.
            gc.freeze()
            gc.unfreeze()
            gc.enable()


class Crash(NamedTuple):
    """What pytest shows where it has one line for a failure, as with `--tb=line`."""

    path: str
    lineno: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.lineno}: {self.message}"


class Failure:
    """A test's violations, in the shape that pytest and its plugins expect of a traceback."""

    def __init__(self, first: Crash) -> None:
        self.reprcrash = first
        self.entries: list[str] = []

    def __str__(self) -> str:
        return "\n\n".join(self.entries)


class Gate:
    def __init__(self, rules: Path | None, folder: Path, settings: dict[str, Any], is_own: bool) -> None:
        self.is_own = is_own
        """Whether the recording is for this check alone."""
        self.rules, self.folder, self.settings = rules, folder, settings
        self.reports: dict[str, pytest.TestReport] = {}
        """By the name of the test's trace."""
        self.failures: dict[int, pytest.TestReport] = {}
        """By the id of a report that the check overturned, the one that replaces it."""
        self.lines: list[str] = []
        self.status = 0
        """What pytest is to exit with if its tests pass."""

    def pytest_sessionstart(self) -> None:
        if self.rules and not self.rules.is_file():
            raise pytest.UsageError(printable(f"{self.rules}: no such file of rules"))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = getattr(report, "triage_trace", report.nodeid)
        if report.when == "call" or test not in self.reports:
            self.reports[test] = report

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        with self._holding_junit(session.config):
            stop = (yield).excinfo
            if not self.reports or (stop and issubclass(stop[0], KeyboardInterrupt)):
                return
            # A test may have left the process in another folder, or in one that is gone.
            os.chdir(session.config.invocation_params.dir)
            if stop:
                _traces().error_outside = True
                _traces().tape.note("stopped")
            elif _traces().injector:
                _traces().injector.run()
            _traces().exit(early=True)
            if self.is_own:
                _traces().hook.remove()  # It would slow the check down.
            if not hasattr(session.config, "workerinput"):
                try:
                    with _without_threads_or_collections():
                        self._check(session.config)
                except TriageError as error:
                    self.lines, self.status = [printable(str(error))], pytest.ExitCode.USAGE_ERROR

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        session.exitstatus = session.exitstatus or self.status

    @contextmanager
    def _holding_junit(self, config: pytest.Config) -> Iterator[None]:
        """JUnit XML takes no test back, so it hears of each only when its verdict is final."""
        plugins, held = config.pluginmanager, []
        junit: Any = next((each for each in plugins.get_plugins() if type(each).__name__ == "LogXML"), None)
        if junit is None:
            yield
            return
        write, name = junit.pytest_runtest_logreport, plugins.get_name(junit)
        plugins.unregister(junit)
        junit.pytest_runtest_logreport = lambda report: held.append(report)
        plugins.register(junit, name)
        try:
            yield
        finally:
            for report in held[: len(held) - len(self.failures)]:
                write(self.failures.get(id(report), report))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.lines:
            terminalreporter.section("triage")
            terminalreporter.line("\n".join(self.lines))

    def _check(self, config: pytest.Config) -> None:
        from triage.checking.check import check
        from triage.record.assemble import Recorded
        from triage.traces.reading import Reading

        settings, recorded = self.settings, Recorded(self.folder)
        rules = _rulebook(self.rules, settings)
        log = recorded.log(Reading(include=settings["include"], exclude=settings["exclude"]))
        origin = os.path.relpath(self.rules) if self.rules else ""
        result = check(
            rules,
            log,
            origin=origin,
            strict=settings["strict"],
            exempt_tests=settings["exempt-tests"],
            paths=settings["paths"],
        )
        broken: dict[str, Failure] = {}
        for finding in result.findings:
            # One problem fails one test. A test that has failed already keeps its own reason.
            tests = ((recorded.tests.get(trace, ""), trace) for trace in finding.tests)
            passing = ((test, trace) for test, trace in tests if test in self.reports)
            test, trace = next((each for each in passing if not self.reports[each[0]].failed), ("", ""))
            crash = Crash(
                printable(finding.site.path), finding.site.line or 0, printable(finding.main.headline)
            )
            entries = broken.setdefault(test, Failure(crash)).entries if test else self.lines
            entries.append(result.entry(finding, trace))
        # A project need not use anything that a pack is about.
        unchecked = result.why_nothing_was_checked if not rules.is_only_packs else ""
        self.lines += map(
            printable, filter(None, [*result.faults, unchecked, unchecked and recorded.why_empty()])
        )
        self.status = pytest.ExitCode.TESTS_FAILED if self.lines or broken else 0
        self.lines += (
            [recorded.injection_summary] if config.option.triage_inject or _traces().injector else []
        )
        self.lines += [*result.advice, result.summary()]
        for test, reason in broken.items():
            self._fail(config, self.reports[test], reason)

    def _fail(self, config: pytest.Config, report: pytest.TestReport, reason: Failure) -> None:
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        for counted in terminal.stats.values() if terminal else ():
            if report in counted:
                counted.remove(report)
        failure = self.failures[id(report)] = copy(report)
        vars(failure).update(outcome="failed", longrepr=reason, when="call")
        vars(failure).pop("wasxfail", None)
        config.hook.pytest_runtest_logreport(report=failure)
