"""`make quick`: runs the tests nearest to an edit first, and starts none after 45 seconds.

The edit is what differs from the last commit or, if nothing does, that commit itself.
"""

import subprocess
import time
from functools import cache
from pathlib import Path

import pytest

DEADLINE = time.monotonic() + 45
FOLDERS = {
    "checking": "checking export",
    "counting": "mining evidence",
    "papers": "evaluation stopping",
    "ranking": "evidence source stopping",
    "record": "checking",
    "review": "session upkeep cli",
    "traces": "io",
}
"""What a folder of tests is about, besides the package of its own name."""


@cache
def edited():
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], text=True).splitlines()

    uncommitted = git("diff", "--name-only", "HEAD") + git("ls-files", "--others", "--exclude-standard")
    return [*map(Path, uncommitted or git("show", "--name-only", "--format="))]


@cache
def nearness(test):
    """3 for an edited file of tests, 2 if it imports what was edited, 1 if it is of that package, or 0."""
    sources = [path for path in edited() if path.parts[0] == "triage"]
    if test in edited() or (test.name == "test_docs.py" and any(path.suffix == ".md" for path in edited())):
        return 3
    if any(f"from {'.'.join(path.with_suffix('').parts)} " in test.read_text() for path in sources):
        return 2
    packages = [test.parent.name, *FOLDERS.get(test.parent.name, "").split()]
    return int(any(path.parts[1] in packages for path in sources))


def pytest_collection_modifyitems(config, items):
    near = {item: nearness(item.path.relative_to(config.rootpath)) for item in items}
    items[:] = sorted(filter(near.get, items), key=near.get, reverse=True)


def pytest_runtest_setup():
    if time.monotonic() > DEADLINE:
        pytest.skip("out of time; `make test` runs it")
