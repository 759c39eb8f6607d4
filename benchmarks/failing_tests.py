"""How soon a review reaches the tests that a planted bug breaks, against the suite's own order.

The suite is that of toolz, which comes with Dask. One at a time, every fourth public function of its three
main modules is made to return None.
"""

import ast
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np

import triage
from benchmarks.harness import Row
from triage.lists.read import read_candidates
from triage.lists.table import Table

MODULES = ("dicttoolz.py", "functoolz.py", "itertoolz.py")


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    package = scratch / "toolz"
    shutil.copytree(Path(importlib.util.find_spec("toolz").origin).parent, package)
    (scratch / "tests.csv").write_text(_python(scratch, "triage.pytest_adapter", "list", "toolz").stdout)
    table = read_candidates(scratch / "tests.csv")
    places: dict[str, list[np.ndarray]] = {
        "suite": [],
        "no keywords": [],
        "the function's name as keyword": [],
    }
    for name in _planted(package, 20 if quick else 4):
        run = _python(scratch, "pytest", "toolz", "-q", "-rf", "--tb=no")
        failed = {line.split()[1] for line in run.stdout.splitlines() if line.startswith("FAILED ")}
        if failed:  # A bug may also break the import, and so leave no test to run.
            truth = np.array([test in failed for test in table.ids])
            orders = (truth, _order(table, truth, ()), _order(table, truth, (name,)))
            for found, order in zip(places.values(), orders, strict=True):
                found.append(np.flatnonzero(order) + 1)
    suite = places.pop("suite")
    for start, found in places.items():
        for which, at in (("first", 0), ("last", -1)):
            what = f"{len(found)} bugs, {len(table)} tests, {start}: mean to the {which} failure"
            ours, theirs = (mean(float(bug[at]) for bug in bugs) for bugs in (found, suite))
            yield Row(what, ours, "tests", theirs, "the suite's order")


def _python(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    bare = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(
        [sys.executable, "-m", *arguments], cwd=folder, env=bare, capture_output=True, text=True
    )


def _planted(package: Path, step: int) -> Iterator[str]:
    """Yield the name of each function while it is broken."""
    for path in (package / module for module in MODULES):
        source = path.read_text()
        public = [
            one for one in ast.parse(source).body if isinstance(one, ast.FunctionDef) and one.name[0] != "_"
        ]
        for function in public[::step]:
            lines = source.split("\n")
            lines.insert(function.body[0].end_lineno, "    return None")
            path.write_text("\n".join(lines))
            yield function.name
        path.write_text(source)


def _order(table: Table, truth: np.ndarray, keywords: tuple[str, ...]) -> list[bool]:
    """Whether each test fails, in the order of a review."""
    failures: list[bool] = []
    with triage.create(None, candidates=table, keywords=keywords) as review:
        while sum(failures) < truth.sum():
            test = review.next()
            failures.append(truth[test.row])
            review.answer(test, "accept" if failures[-1] else "reject")
    return failures
