"""Lets the injector run pytest's tests again.

PYTEST_DONT_REWRITE
"""

from collections.abc import Generator
from functools import partial
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from .runners import traces

Wrapper = Generator[None, Any, None]


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Wrapper:
    """One process runs all the tests, so that none is still running while files are put back."""
    if hasattr(config.option, "numprocesses"):
        vars(config.option).update(numprocesses=0, dist="no", tx=[])
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: Any) -> None:
    if traces.injector:
        traces.injector.rerun = traces.injector.rerun or partial(_rerun, item)


def pytest_runtest_logreport(report: Any) -> None:
    if traces.injector and report.when != "call":
        traces.injector.fixture_seconds = max(traces.injector.fixture_seconds, report.duration)


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtestloop() -> Wrapper:
    outcome = yield
    if traces.injector and not outcome.excinfo:
        traces.injector.run()


def _rerun(item: Any) -> None:
    # To describe the failure would take longer than most tests.
    item.repr_failure = item._repr_failure_py = lambda *_, **__: ""
    runtestprotocol(item, log=False)
