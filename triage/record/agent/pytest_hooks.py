"""Tells the agent where pytest's tests and wider fixtures begin and end.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations  # Older versions of pytest lack most of its classes' public names.

from collections import Counter
from collections.abc import Generator
from typing import Any

import pytest

from ..layout import OUTSIDE
from .runners import traces

pytest_plugins = [f"{__package__}.pytest_injection"] if traces.injector else []
Wrapper = Generator[None, Any, None]
MARKER = "triage_ignore"
names: dict[int, str] = {}
"""By a test's address: the name of its trace."""
siblings: Counter[str] = Counter()
outcomes: dict[str, set[str]] = {}
"""For the test whose trace is open, those of its phases so far."""
left: list[int] = []
"""The traces that were left for a wider fixture."""


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{MARKER}: rule-triage passes this test's violations")


def pytest_itemcollected(item: pytest.Item) -> None:
    """Parameters may be secrets, so a trace has their number in their place."""
    path, separator, test = item.nodeid.partition("::")
    name = path + separator + test.partition("[")[0]
    siblings[name] += 1
    names[id(item)] = f"{name}[{siblings[name]}]" if "[" in test else name


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> Wrapper:
    # Each try of a test that is run again is a trace of its own.
    _finish(item, False)
    if id(item) not in names:
        pytest_itemcollected(item)
    if traces.begin(names[id(item)], item.get_closest_marker(MARKER) is not None):
        outcomes[item.nodeid] = {"passed"}
    traces.recorder.set_in_fixture(True)
    yield


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call() -> Wrapper:
    traces.recorder.set_in_fixture(False)
    yield
    traces.recorder.set_in_fixture(True)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
    outcome = yield
    report = None if outcome.excinfo else outcome.get_result()
    if report is not None:
        report.triage_trace = names.get(id(item), "")
    # A test that failed or skipped never reached its last lines.
    if item.nodeid in outcomes:
        outcomes[item.nodeid].add(report.outcome if report is not None else "failed")
    if call.when == "teardown":
        _finish(item, True)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> Wrapper:
    outcome = yield
    traces.error_outside |= outcome.excinfo is not None
    _finish(item, False)


def _finish(item: pytest.Item, ended: bool) -> None:
    if found := outcomes.pop(item.nodeid, None):
        traces.finish(ended and found == {"passed"}, ended and found == {"passed", "skipped"})


def pytest_deselected(items: list[pytest.Item]) -> None:
    if items and traces.test == OUTSIDE:
        traces.tape.note("partial")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> Wrapper:
    if traces.test != OUTSIDE:  # A test runs pytest.
        yield
        return
    config = session.config
    if config.getoption("lf", False) or any(
        "::" in each or each.endswith(".py") for each in map(str, config.args)
    ):
        traces.tape.note("partial")
    last = (
        *config.hook.pytest_sessionfinish.get_hookimpls(),
        *config.hook.pytest_unconfigure.get_hookimpls(),
    )
    source_of = traces.recorder.project.source_of_function
    traces.leftovers.handlers += (each.function for each in last if source_of(each.function).local)
    traces.leftovers.spaces += config, session
    if (yield).excinfo:
        traces.tape.note("stopped")


def pytest_runtest_logreport(report: pytest.TestReport | pytest.CollectReport) -> None:
    # It may have been an import or a wider fixture that stopped half way.
    traces.error_outside |= report.failed and report.when != "call"


pytest_collectreport = pytest_runtest_logreport


@pytest.hookimpl(trylast=True)
def pytest_unconfigure() -> None:
    traces.recorder.set_in_fixture(False)


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef: pytest.FixtureDef[object]) -> Wrapper:
    """A wider fixture belongs to no test: which one comes first or last is chance."""
    if fixturedef.scope == "function":
        yield
        return
    # Finalizers run in reverse, so these two enclose the fixture's own.
    fixturedef.addfinalizer(_come_back)
    _step_out()
    first = traces.recorder.objects.last
    outcome = yield
    if outcome.excinfo:
        traces.tape.note("unjudged", *range(first + 1, traces.recorder.objects.last + 1))
    _come_back()
    fixturedef.addfinalizer(_step_out)


def _step_out() -> None:
    left.append(traces.tape.trace)
    traces.tape.trace = traces.outside


def _come_back() -> None:
    traces.tape.trace = left.pop()
