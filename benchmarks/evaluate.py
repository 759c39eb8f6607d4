"""The ranking paper's whole experiment, on every core."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import TASKS, Row, triage


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    less = ["--repeats", 1, "--no-variations"] if quick else []
    cost = triage("evaluate", TASKS / "corpus/jdk", "-o", scratch / "evaluation", *less)
    what = "evaluate jdk, one repeat without variations" if quick else "evaluate jdk, the whole table"
    yield Row(what, cost.wall, "s", 300, "five minutes", 1)
