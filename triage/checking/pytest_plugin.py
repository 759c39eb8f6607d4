"""`pytest --triage`. Every pytest run loads this file, so the work is imported only on demand."""

from __future__ import annotations

import os
import sys

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("triage", "checking rules with rule-triage")
    group.addoption(
        "--triage",
        action="store_true",
        help="Fail each test in which the project's code leaks a resource of the standard library, "
        "or breaks a rule that an installed library ships.",
    )
    group.addoption(
        "--triage-rules",
        metavar="FILE",
        help="Record the tests' calls, and fail each test that breaks one of these exported rules.",
    )
    group.addoption(
        "--triage-package",
        metavar="NAME",
        action="append",
        default=[],
        help="Record this package in place of the project's own, as `triage record --package` does.",
    )
    group.addoption("--triage-strict", action="store_true", help="Fail on known violations too.")
    group.addoption(
        "--triage-inject",
        action="store_true",
        help="After the last test, run some again and make calls raise, to see what is left open.",
    )
    group.addoption(
        "--triage-inject-seconds",
        metavar="SECONDS",
        type=float,
        help="Stop making calls raise after so long.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if "_triage_agent" not in sys.modules:
        config.addinivalue_line("markers", "triage_ignore: rule-triage passes this test's violations")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options = early_config.known_args_namespace
    options.triage_inject |= options.triage_inject_seconds is not None
    options.triage |= options.triage_inject and not options.triage_rules
    if options.triage or options.triage_rules:
        from triage.checking.pytest_gate import start

        start(early_config)
    elif "TRIAGE_RECORD" in os.environ and "_triage_agent" not in sys.modules:
        # Under `triage record`, a wrapper has replaced PYTHONPATH, as Makefiles do.
        from triage.checking.pytest_gate import attach

        attach(early_config)
