"""Simulated reviews of the screening tasks.

ASReview is run beside them, for as many answers, when ASREVIEW_PYTHON names the Python of another
environment that has it.
"""

import gzip
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import SHARED, Row


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    tasks = sorted((SHARED / "corpus/screening").iterdir(), key=lambda task: task.name != "Cohen-ADHD")
    ours = theirs = 0.0
    for task in tasks[: 1 if quick else None]:
        path = scratch / f"{task.name}.csv"
        rows = gzip.decompress((task / "candidates.csv.gz").read_bytes())
        path.write_bytes(rows.replace(b",text,", b",abstract,", 1))  # ASReview's name for it
        played = json.loads(
            subprocess.check_output([sys.executable, "-m", "triage", "simulate", path, "--json"])
        )
        answers = len(played["found"]) - 1
        cpu, peer = harness.triage("simulate", path).cpu, None
        if python := os.environ.get("ASREVIEW_PYTHON"):
            peer = harness.process(
                [python, "-m", "asreview", "simulate", path, "--seed", 0, "--n-stop", answers], cwd=scratch
            ).cpu
        ours, theirs = ours + cpu, theirs + (peer or 0)
        yield Row(f"simulate {task.name}, {answers:,} answers", cpu, "CPU s", peer, "ASReview", 0.5)
    yield Row("simulate them all", ours, "CPU s", theirs or None, "ASReview", 0.5)
