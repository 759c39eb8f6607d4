"""Tells the agent where pytest's tests and wider fixtures begin and end.

PYTEST_DONT_REWRITE
"""

from collections.abc import Generator
from typing import Any

import pytest

from .runners import OUTSIDE, traces

Wrapper = Generator[None, Any, None]
passed: dict[str, bool] = {}


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> Wrapper:
    began = traces.begin(item.nodeid)
    outcome = yield
    whole = passed.pop(item.nodeid, False) and outcome.excinfo is None
    if began:
        traces.finish(whole)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Wrapper:
    # A test that failed or skipped never reached its last lines.
    outcome = yield
    passed[item.nodeid] = (
        passed.get(item.nodeid, True) and not outcome.excinfo and outcome.get_result().passed
    )


def pytest_runtest_logreport(report: pytest.TestReport | pytest.CollectReport) -> None:
    # It may have been an import or a wider fixture that stopped half way.
    traces.error_outside |= report.failed and report.when != "call"


pytest_collectreport = pytest_runtest_logreport


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef: "pytest.FixtureDef[object]") -> Wrapper:
    """A wider fixture belongs to no test: which one comes first or last is chance."""
    if fixturedef.scope == "function":
        yield
        return
    # Finalizers run in reverse, so these two enclose the fixture's own.
    fixturedef.addfinalizer(_come_back)
    _step_out()
    yield
    _come_back()
    fixturedef.addfinalizer(_step_out)


def _step_out() -> None:
    left.append(traces.recorder.trace)
    traces.recorder.trace = OUTSIDE


def _come_back() -> None:
    traces.recorder.trace = left.pop()


left: list[int] = []
