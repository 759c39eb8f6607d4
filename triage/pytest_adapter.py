"""A pytest suite as a list to review, and pytest as its reviewer: a test that fails is accepted.

python -m triage.pytest_adapter list [PYTEST ARGUMENTS] > tests.csv
triage review --candidates tests.csv --answer-with "python -m triage.pytest_adapter run [PYTEST OPTIONS]"
"""

import inspect
import json
import os
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path

import pytest

from triage.io.spreadsheet import as_csv


class _Lister:
    def __init__(self) -> None:
        self.rows: list[list[str]] = []

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            # Relative to here, where `run` will look, and not to pytest's root.
            file = Path(os.path.relpath(item.path)).as_posix()
            name = f"{file}::{item.nodeid.partition('::')[2]}".removesuffix("::")
            code, line = "", item.location[1] or 0
            with suppress(AttributeError, OSError, TypeError):
                code = inspect.getsource(item.function)  # type: ignore[attr-defined]
            self.rows.append([name, name, code, f"{file}:{line + 1}"])


def list_tests(arguments: list[str]) -> int:
    lister = _Lister()
    with redirect_stdout(sys.stderr):
        code = pytest.main(["--collect-only", "-qq", *arguments], plugins=[lister])
    if code:
        return 2
    sys.stdout.buffer.write(as_csv([["id", "title", "text", "place"], *lister.rows]).encode())
    return 0


def run_test(options: list[str]) -> int:
    # A path that starts with "." can never be taken for an option.
    test = os.curdir + os.sep + json.load(sys.stdin)["id"]
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", *options, test], capture_output=True)
    if done.returncode:
        sys.stderr.buffer.write(done.stdout + done.stderr)
    if done.returncode not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        return 2
    print("accept" if done.returncode else "reject")
    return 0


def main(arguments: list[str]) -> int:
    actions = {"list": list_tests, "run": run_test}
    if not arguments or arguments[0] not in actions:
        print(__doc__, file=sys.stderr)
        return 2
    return actions[arguments[0]](arguments[1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
