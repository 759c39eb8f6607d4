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


def pytest_configure(config: pytest.Config) -> None:
    if "_triage_agent" not in sys.modules:
        config.addinivalue_line("markers", "triage_ignore: rule-triage passes this test's violations")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.known_args_namespace.triage or early_config.known_args_namespace.triage_rules:
        from triage.checking.pytest_gate import start

        start(early_config)
    elif "TRIAGE_RECORD" in os.environ and "_triage_agent" not in sys.modules:
        # Under `triage record`, a wrapper has replaced PYTHONPATH, as Makefiles do.
        from triage.checking.pytest_gate import attach

        attach(early_config)
